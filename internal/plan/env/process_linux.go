package env

import (
	"fmt"
	"os"
	"strings"
)

func readProcess(pid int) (parent int, environ []string) {
	block, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil {
		return 0, nil
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // One that has ended has no parent.
	_, rest, _ := strings.Cut(string(status), "\nPPid:")
	_, _ = fmt.Sscan(rest, &parent)
	return parent, splitBlock(block)
}

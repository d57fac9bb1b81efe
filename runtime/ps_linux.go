//go:build cgo

package runtime

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/runc/libcontainer"
)

// Pids lists the container's processes, as the host numbers them.
func (r Runtime) Pids(id string) (pids []int, err error) {
	err = r.with(id, func(container *libcontainer.Container) error {
		pids, err = container.Processes()
		return err
	})
	return pids, err
}

// ProcessTable returns the header of the host's ps, and its rows for the
// container. With no options that is `ps -ef`.
func (r Runtime) ProcessTable(id string, options []string) (string, error) {
	pids, err := r.Pids(id)
	if err != nil {
		return "", err
	}
	if len(options) == 0 {
		options = []string{"-ef"}
	}
	output, err := exec.Command("ps", options...).CombinedOutput()
	if err != nil {
		complaint, _, _ := strings.Cut(string(output), "\n")
		return "", fmt.Errorf("ps: %w: %s", err, complaint)
	}
	header, rows, _ := strings.Cut(string(output), "\n")
	column := slices.Index(strings.Fields(header), "PID")
	if column < 0 {
		return "", fmt.Errorf("`ps %s` shows no PID column to pick the container's processes by",
			strings.Join(options, " "))
	}
	var table strings.Builder
	table.WriteString(header + "\n")
	for row := range strings.Lines(rows) {
		if fields := strings.Fields(row); len(fields) > column {
			if pid, err := strconv.Atoi(fields[column]); err == nil && slices.Contains(pids, pid) {
				table.WriteString(row)
			}
		}
	}
	return table.String(), nil
}

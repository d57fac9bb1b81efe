//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

// memory looks at each sandbox's own processes while `cat` runs in it.
func memory(b *bench) error {
	peer, err := b.bubblewrap("cat")
	if err != nil {
		return err
	}
	fmt.Printf("Memory of the sandbox's own processes\n%-28s %9s %12s %14s\n",
		"", "processes", "proportional", "peak resident")
	for _, c := range []contender{peer, b.plain("cordon", b.cordon, "--", "cat")} {
		used, err := c.memory()
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Printf("%-28s %9d %8.1f MiB %10.1f MiB\n", c.name, used.processes, used.proportional/1024, used.peak/1024)
	}
	return nil
}

// usage sums KiB over processes. peak counts a shared page for each of them.
type usage struct {
	processes          int
	proportional, peak float64
	processor          time.Duration
}

func (c contender) memory() (used usage, err error) {
	cmd, err := c.command()
	if err != nil {
		return used, err
	}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return used, err
	}
	defer func() { err = errors.Join(err, stdin.Close(), cmd.Wait()) }()
	// The echo shows that set-up is over.
	if _, err := stdin.Write([]byte{0}); err != nil {
		return used, err
	}
	if _, err := io.ReadFull(stdout, make([]byte, 1)); err != nil {
		return used, err
	}
	err = used.addTree(cmd.Process.Pid, false)
	return used, err
}

// addTree adds pid and its descendants. Unless the sandbox is empty, the leaves are the command.
func (u *usage) addTree(pid int, empty bool) error {
	children, err := childrenOf(pid)
	if err != nil || len(children) == 0 && !empty {
		return err
	}
	proportional, pssErr := procField(pid, "smaps_rollup", "Pss")
	peak, peakErr := procField(pid, "status", "VmHWM")
	spent, timeErr := processorTime(pid)
	u.processes++
	u.proportional += float64(proportional)
	u.peak += float64(peak)
	u.processor += spent
	err = errors.Join(pssErr, peakErr, timeErr)
	for _, child := range children {
		err = errors.Join(err, u.addTree(child, empty))
	}
	return err
}

func childrenOf(pid int) (children []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		// Not every entry is a process, and a process may end meanwhile.
		other, _ := strconv.Atoi(entry.Name())
		if parent, _ := procField(other, "status", "PPid"); parent == pid {
			children = append(children, other)
		}
	}
	return children, err
}

func procField(pid int, file, name string) (value int, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, err = fmt.Sscan(rest, &value)
	return value, err
}

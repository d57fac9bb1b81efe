package orphans

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Adopt makes this process the parent of every orphan among its descendants.
func Adopt() error {
	return os.NewSyscallError("become a subreaper", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// Signal signals the descendants that exist now. It misses one that is forked at the same moment.
func Signal(number syscall.Signal) {
	if hasChildren() {
		table := openTable()
		table.signal(table.children(table.self), number)
	}
}

// SignalSome is Signal for the descendants that are chosen, and all beneath those.
// It reports whether it found any.
func SignalSome(number syscall.Signal, chosen func(pid int) bool) (found bool) {
	t := openTable()
	var roots []procID
	for queue := []procID{t.self}; len(queue) > 0; queue = queue[1:] {
		for _, child := range t.children(queue[0]) {
			switch {
			case !chosen(t.pid(child)):
				queue = append(queue, child)
			// This process's own zombie counts, since it may have forked just now. Another's may stay for ever.
			case queue[0] == t.self || readStat(child).state != "Z":
				roots = append(roots, child)
			}
		}
	}
	t.signal(roots, number)
	return len(roots) > 0
}

// Find returns the pids of the descendants that are chosen. name is that in /proc/PID/comm.
func Find(chosen func(name string, stopped bool) bool) (pids []int) {
	t := openTable()
	for queue := t.children(t.self); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		pid := t.pid(id)
		if pid > 0 && chosen(strings.TrimSuffix(id.read("comm"), "\n"), readStat(id).state == "T") {
			pids = append(pids, pid)
		}
		queue = append(queue, t.children(id)...)
	}
	return pids
}

func hasChildren() bool {
	const peek = unix.WEXITED | unix.WNOHANG | unix.WNOWAIT | unix.WALL
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, peek, nil), unix.ECHILD)
}

// End kills and reaps every descendant.
func End() { end(func(table, procID) bool { return false }) }

// A Moment is a time in the unit in which /proc gives a process's start: clock ticks since boot.
type Moment uint64

// Now returns the present Moment.
func Now() Moment {
	const ticksPerSecond = 100 // This is USER_HZ on every architecture that Go has.
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // It cannot fail for this clock.
	return Moment(now.Nano() / (1e9 / ticksPerSecond))
}

// EndSince is End for a process that may have inherited children, as from a
// shell's process substitution. It spares those of its own session, and older ones.
func EndSince(began Moment) {
	end(func(t table, child procID) bool {
		stat := readStat(child)
		return stat.started < began || stat.session == readStat(t.self).session
	})
}

// end kills and reaps children until only spared ones are left. The kernel's lists can miss a
// child, so a scan of all processes must agree before it returns.
func end(spare func(table, procID) bool) {
	for hasChildren() {
		if openTable().endChildren(spare) {
			continue
		}
		if !openTable().scanned().endChildren(spare) {
			return
		}
	}
}

// endChildren makes one pass, and reports whether it found any.
func (t table) endChildren(spare func(table, procID) bool) (found bool) {
	children := slices.DeleteFunc(t.children(t.self), func(child procID) bool { return spare(t, child) })
	t.signal(children, unix.SIGKILL)
	for _, child := range children {
		// One that changed its user is out of reach, and must not be waited for.
		if pid := t.pid(child); pid > 0 && unix.Kill(pid, 0) == nil {
			_, err := unix.Wait4(pid, nil, unix.WALL, nil)
			found = found || !errors.Is(err, unix.ECHILD)
		}
	}
	return found
}

// signal reaches roots and all their descendants.
func (t table) signal(roots []procID, number syscall.Signal) {
	own := unix.Getpgrp()
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		pid := t.pid(queue[0])
		queue = append(queue, t.children(queue[0])...)
		if pid <= 0 {
			continue
		}
		// A group is killed in one step, which a fork bomb cannot outrun.
		if group, err := unix.Getpgid(pid); err == nil && number == unix.SIGKILL && group > 1 && group != own {
			_ = unix.Kill(-group, number)
		}
		_ = unix.Kill(pid, number) // It may have ended by itself.
	}
}

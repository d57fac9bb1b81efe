//go:build cgo

package nsinit

import (
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// A mark tells the processes of one command in a named sandbox from those of the others. It is their
// soft limit on file locks, which Linux stores and has not enforced since 2.4. It survives setsid and
// the end of a parent, and costs neither a process nor a cgroup.
type mark uint64

// Marks lie in a range that a 32-bit kernel's limits can hold.
const firstMark, markCount = 1 << 30, 1 << 30

// markOffset keeps apart the marks of a sandbox and of one inside it.
var markOffset = rand.Uint64N(markCount)

func markOf(id private.CommandID) mark { return mark(firstMark + (markOffset+uint64(id))%markCount) }

// setOnSelf marks this process, and so the children that it starts, until restore is called.
// Under a hard limit that is too low they get no mark, and are known only by their parents.
func (m mark) setOnSelf() (restore func()) {
	var old unix.Rlimit
	if err := unix.Prlimit(0, unix.RLIMIT_LOCKS, nil, &old); err != nil {
		return func() {}
	}
	if err := unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: old.Max}, nil); err != nil {
		return func() {}
	}
	return func() { _ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &old, nil) } // It was valid a moment ago.
}

func (m mark) isOn(pid int) bool {
	var limit unix.Rlimit
	return pid > 0 && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && mark(limit.Cur) == m
}

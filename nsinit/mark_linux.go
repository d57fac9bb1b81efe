//go:build cgo

package nsinit

import (
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// A mark tells the processes of one command from those of the others. It is their
// soft limit on file locks, which Linux stores and has not enforced since 2.4. It
// outlasts setsid and a parent's end, and costs neither a process nor a cgroup.
type mark uint64

// marks fit the limits of a 32-bit kernel.
const firstMark, markCount = 1 << 30, 1 << 30

// markOffset keeps apart the marks of a sandbox and of one inside it.
var markOffset = rand.Uint64N(markCount)

func markOf(id private.CommandID) mark { return mark(firstMark + (markOffset+uint64(id))%markCount) }

// wear gives the mark to this process's children, until takeOff. Under a hard limit
// that is too low they go without, and are known only by their parents.
func (m mark) wear() (takeOff func()) {
	var own unix.Rlimit
	if unix.Prlimit(0, unix.RLIMIT_LOCKS, nil, &own) != nil || unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: own.Max}, nil) != nil {
		return func() {}
	}
	return func() { _ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &own, nil) } // as it was a moment ago
}

func (m mark) isOn(pid int) bool {
	var limit unix.Rlimit
	return pid > 0 && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && mark(limit.Cur) == m
}

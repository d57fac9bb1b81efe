//go:build unix

package supervisor

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const sigCONT = unix.SIGCONT

// groupSignals are those that a terminal sends to a whole job. Any other is usually aimed at one process.
var groupSignals = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH}

// startUmask is this process's umask. Reading one means changing it for a moment, which is
// safe only before any other goroutine makes files.
var startUmask = func() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
}()

// Umask returns the umask that this process started with.
func Umask() int { return startUmask }

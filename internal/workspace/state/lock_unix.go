//go:build unix

package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func flock(file *os.File, mode LockMode) error {
	how := [...]int{Shared: unix.LOCK_SH, Exclusive: unix.LOCK_EX, IfFree: unix.LOCK_EX | unix.LOCK_NB}[mode]
	for {
		switch err := unix.Flock(int(file.Fd()), how); {
		case errors.Is(err, unix.EWOULDBLOCK):
			return ErrBusy
		case !errors.Is(err, unix.EINTR):
			return os.NewSyscallError("flock", err)
		}
	}
}

//go:build unix

package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

var flockFlags = [...]int{Shared: unix.LOCK_SH, Exclusive: unix.LOCK_EX, IfFree: unix.LOCK_EX | unix.LOCK_NB}

func flock(file *os.File, mode LockMode) error {
	for {
		switch err := unix.Flock(int(file.Fd()), flockFlags[mode]); {
		case errors.Is(err, unix.EWOULDBLOCK):
			return ErrBusy
		case !errors.Is(err, unix.EINTR):
			return os.NewSyscallError("flock", err)
		}
	}
}

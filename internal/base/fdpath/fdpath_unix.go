//go:build unix

package fdpath

import "golang.org/x/sys/unix"

// IsInherited relies on Go and cordon opening all of their own to be closed by an exec.
func IsInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

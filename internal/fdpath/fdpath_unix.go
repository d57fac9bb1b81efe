//go:build unix

package fdpath

import "golang.org/x/sys/unix"

// isInherited relies on Go and cordon opening all of their own to be closed by an exec.
func isInherited(fd uintptr) bool {
	flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

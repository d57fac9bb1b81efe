//go:build unix

package fdpath

import "golang.org/x/sys/unix"

// IsInherited reports whether this process was started with fd. It relies on all
// that the process opens itself being close-on-exec.
func IsInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

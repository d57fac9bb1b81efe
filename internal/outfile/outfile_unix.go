//go:build unix

package outfile

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const wary = unix.O_NOFOLLOW | unix.O_NONBLOCK

// duplicate gives the caller a descriptor of its own to close.
func duplicate(file *os.File) (*os.File, error) {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	if err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, fmt.Errorf("%s is not open for writing", file.Name())
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

//go:build unix

package outfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// safeOpenFlags refuse a symbolic link, and a FIFO that has no reader.
const safeOpenFlags = unix.O_NOFOLLOW | unix.O_NONBLOCK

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

// copyOwner gives a file the owner and group of another, which matters where root edits
// a user's file. A caller who owns the file already need not be able to set its group.
func copyOwner(to *os.File, from fs.FileInfo) error {
	stat := from.Sys().(*syscall.Stat_t)
	if err := to.Chown(int(stat.Uid), int(stat.Gid)); err != nil && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("it is another user's: %w", err)
	}
	return nil
}

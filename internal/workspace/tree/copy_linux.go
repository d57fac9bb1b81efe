package tree

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// reflink makes to share the blocks of from, and reports whether the file system could.
func reflink(to, from *os.File) bool { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil }

// nextData returns the first offset from offset on that may not lie in a hole, or io.EOF. length reaches to the
// next hole, and is zero if that is not known.
func nextData(file *os.File, offset int64) (next, length int64, err error) {
	next, err = unix.Seek(int(file.Fd()), offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return 0, 0, io.EOF
	case err != nil:
		return offset, 0, nil //nolint:nilerr // The file system knows no holes.
	default:
		hole, _ := unix.Seek(int(file.Fd()), next, unix.SEEK_HOLE) // It is negative after an error.
		return next, max(hole-next, 0), nil
	}
}

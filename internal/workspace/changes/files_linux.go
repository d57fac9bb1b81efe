package changes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// The functions in this file read the host and the layers by paths of any length.

// openNoLinks follows no link at all.
func openNoLinks(path string, flags uint64) (*os.File, error) {
	dir, rest := unix.AT_FDCWD, path
	if len(path) >= unix.PathMax {
		cut := len(path) - unix.PathMax + 1
		cut += strings.IndexByte(path[cut:], '/')
		outer, err := openNoLinks(path[:cut], unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return nil, err
		}
		defer outer.Close()
		dir, rest = int(outer.Fd()), path[cut+1:]
	}
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(dir, rest, &how)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// openRead waits for no pipe.
func openRead(path string) (*os.File, error) {
	return openNoLinks(path, unix.O_RDONLY|unix.O_NONBLOCK)
}

func openDir(path string) (*os.File, error) { return openNoLinks(path, unix.O_RDONLY|unix.O_DIRECTORY) }

// findDir fails unless path is a directory with no link on the way.
func findDir(path string) error {
	dir, err := openNoLinks(path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	return dir.Close()
}

// shortened calls act with a name for path that is short enough for a system call.
func shortened(path string, act func(short string) error) error {
	if len(path) < unix.PathMax {
		return act(path)
	}
	dir, err := openNoLinks(paths.Parent(path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

// attribute returns one of the overlay's extended attributes.
func attribute(path, name string) (value string, found bool) {
	err := shortened(path, func(short string) error {
		buffer := make([]byte, 256)
		n, err := unix.Lgetxattr(short, name, buffer)
		value = string(buffer[:max(n, 0)])
		return err
	})
	return value, err == nil
}

// copyMetadata gives a new file what its Node does not hold of the one at upper.
func copyMetadata(upper string, file *tree.Node, to *os.File) {
	// The host's file system may keep no attributes.
	_ = shortened(upper, func(short string) error { return copyAttributes(short, int(to.Fd())) })
	// A Node cannot ask for this time, which reproducible builds set.
	if file.Modified == 0 {
		_ = unix.Futimes(int(to.Fd()), make([]unix.Timeval, 2))
	}
}

// copyAttributes copies as much as it can of a file's ACL and user attributes.
func copyAttributes(upper string, to int) error {
	const maxSize = 64 << 10
	size, err := unix.Llistxattr(upper, nil)
	if err != nil {
		return err
	}
	names := make([]byte, size)
	size, err = unix.Llistxattr(upper, names)
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(names[:min(size, len(names))]), "\x00") {
		isUsers := strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, overlayAttributes)
		if isUsers || name == "system.posix_acl_access" {
			value := make([]byte, maxSize)
			if n, err := unix.Lgetxattr(upper, name, value); err == nil {
				_ = unix.Fsetxattr(to, name, value[:n], 0)
			}
		}
	}
	return nil
}

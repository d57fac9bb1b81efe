package changes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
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

// lstat describes a file, with a link's target. It returns a nil result with any error.
func lstat(path string) (found *tree.Node, err error) {
	err = shortened(path, func(short string) error {
		info, err := os.Lstat(short)
		if err != nil {
			return err
		}
		n := tree.NodeOf(info)
		if n.Type == tree.Link {
			target, err := os.Readlink(short)
			if err != nil {
				return err
			}
			n.Target = rawtext.String(target)
		}
		found = &n
		return nil
	})
	return found, err
}

func exists(path string) bool {
	_, err := lstat(path)
	return err == nil
}

// listNames returns a directory's entries, in no order.
func listNames(path string) ([]string, error) {
	dir, err := openNoLinks(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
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

package denials

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// maxLinks is Linux's own limit on the links in one path.
const maxLinks = 40

// A file is where a call's path leads in the sandbox. The zero value means that this is unknown.
type file struct {
	path string
	// exists says that the sandbox has the file, whether or not the host does.
	exists bool
}

// locate resolves a path argument of the current call. follow says whether to follow a link at its end.
func (w *watcher) locate(arg pathArg, follow bool) file {
	dir := int32(unix.AT_FDCWD)
	if arg.dir != noDir {
		dir = int32(w.call.Args[arg.dir])
	}
	return w.resolve(dir, w.readString(w.call.Args[arg.path]), follow)
}

// resolve is locate for a path that has been read. dir is a descriptor of the calling process.
func (w *watcher) resolve(dir int32, path string, follow bool) file {
	if path == "" {
		return file{}
	}
	if path[0] != '/' {
		link := "cwd"
		if dir != unix.AT_FDCWD {
			link = fmt.Sprintf("fd/%d", dir)
		}
		base, err := os.Readlink(w.call.ProcPath(link))
		if err != nil || !filepath.IsAbs(base) {
			return file{}
		}
		path = base + "/" + path
	}
	if w.root == nil {
		root, err := os.OpenFile(w.call.ProcPath("root"), unix.O_PATH, 0)
		if err != nil {
			return file{}
		}
		w.root = root
	}
	// Most paths hold no link, and one call settles that.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(int(w.root.Fd()), path, &how)
	switch {
	case err == nil:
		unix.Close(fd)
		return file{path: filepath.Clean(path), exists: true}
	case errors.Is(err, unix.ENOENT):
		return file{path: filepath.Clean(path)}
	default:
		return walk(int(w.root.Fd()), path, follow)
	}
}

// walk follows links beneath root, as the kernel would for the sandbox. What is missing is kept as written.
func walk(root int, path string, follow bool) file {
	var buffer [unix.PathMax]byte
	reached := "/"
	rest := strings.FieldsFunc(path, isSlash)
	links := 0
	for len(rest) > 0 {
		next := filepath.Join(reached, rest[0])
		rest = rest[1:]
		// The links in /proc would be read as this process's own.
		if paths.Within(next, "/proc") || links > maxLinks {
			return file{}
		}
		n, err := unix.Readlinkat(root, "."+next, buffer[:])
		switch {
		case errors.Is(err, unix.EINVAL), err == nil && !follow && len(rest) == 0:
			reached = next // It is no link, or one that is not to be followed.
		case err != nil:
			return file{path: filepath.Join(next, filepath.Join(rest...))}
		default:
			links++
			target := string(buffer[:n])
			rest = append(strings.FieldsFunc(target, isSlash), rest...)
			if filepath.IsAbs(target) {
				reached = "/"
			}
		}
	}
	return file{path: reached, exists: true}
}

func isSlash(r rune) bool { return r == '/' }

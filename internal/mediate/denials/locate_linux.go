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

// A file is where a call's path leads in the sandbox. The zero value is nowhere.
type file struct {
	path string
	// exists is as the sandbox sees it.
	exists bool
}

func (w *watcher) locate(at place, follow bool) file {
	dir := int32(unix.AT_FDCWD)
	if at.dir != none {
		dir = int32(w.call.args[at.dir])
	}
	return w.resolve(dir, w.readString(w.call.args[at.path]), follow)
}

func (w *watcher) resolve(dir int32, path string, follow bool) file {
	if path == "" {
		return file{}
	}
	if path[0] != '/' {
		link := "cwd"
		if dir != unix.AT_FDCWD {
			link = fmt.Sprintf("fd/%d", dir)
		}
		base, err := os.Readlink(w.inProc(link))
		if err != nil || !filepath.IsAbs(base) {
			return file{}
		}
		path = base + "/" + path
	}
	if w.root < 0 {
		var err error
		if w.root, err = unix.Open(w.inProc("root"), unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return file{}
		}
	}
	// Most paths hold no link, and one call settles that.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	switch fd, err := unix.Openat2(w.root, path, &how); {
	case err == nil:
		unix.Close(fd)
		return file{filepath.Clean(path), true}
	case errors.Is(err, unix.ENOENT):
		return file{filepath.Clean(path), false}
	default:
		return w.walk(path, follow)
	}
}

// walk follows links as the sandbox's kernel would. What is missing is kept as written.
func (w *watcher) walk(path string, follow bool) file {
	reached, rest := "/", strings.FieldsFunc(path, isSlash)
	for links := 0; len(rest) > 0; {
		next := filepath.Join(reached, rest[0])
		// Its links would be read as this process's own.
		if rest = rest[1:]; paths.Within(next, "/proc") || links > maxLinks {
			return file{}
		}
		n, err := unix.Readlinkat(w.root, "."+next, w.buffer[:])
		switch {
		case errors.Is(err, unix.EINVAL), err == nil && !follow && len(rest) == 0:
			reached = next
		case err != nil:
			return file{filepath.Join(append([]string{next}, rest...)...), false}
		default:
			target := string(w.buffer[:n])
			if links, rest = links+1, append(strings.FieldsFunc(target, isSlash), rest...); filepath.IsAbs(target) {
				reached = "/"
			}
		}
	}
	return file{reached, true}
}

func isSlash(r rune) bool { return r == '/' }

package tree

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// deep is the number of names from which a path is not opened name by name.
const deep = 32

// openDeep opens a deep directory in a few calls, following no link. It returns nil for any other path, and after
// any failure. The Root's name is not the path.
func openDeep(path string) *os.Root {
	if strings.Count(path, "/") < deep {
		return nil
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	dir := unix.AT_FDCWD
	for path != "" {
		end := len(path)
		if end >= unix.PathMax {
			end = strings.LastIndexByte(path[:unix.PathMax-1], '/') + 1
		}
		next, err := unix.Openat2(dir, path[:end], &how)
		if err != nil {
			return nil
		}
		defer unix.Close(next)
		dir, path = next, path[end:]
	}
	root, _ := os.OpenRoot("/proc/self/fd/" + strconv.Itoa(dir))
	return root
}

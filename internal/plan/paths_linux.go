package plan

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// probePath settles in one call what is true of most paths: that they are clean
// and hold no link, and then whether they are absent.
func probePath(path string) (plain, absent bool) {
	if filepath.Clean(path) != path {
		return false, false
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		unix.Close(fd)
		return true, false
	}
	absent = errors.Is(err, unix.ENOENT)
	return absent, absent
}

// isMissing is os.Stat for a path that is most likely absent, without its allocations.
func isMissing(path string) bool {
	err := unix.Access(path, unix.F_OK)
	return err != nil && isAbsent(err)
}

func askSpelling(path string) (spelled string, known bool) { return path, true }

func volumes() []string { return nil }

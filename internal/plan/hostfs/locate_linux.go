package hostfs

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// probePath settles in one call what is true of most paths: that they are clean
// and hold no link, and then whether they are absent.
func probePath(path string) (isReal, absent bool) {
	if filepath.Clean(path) != path {
		return false, false
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err == nil {
		unix.Close(fd)
		return true, false
	}
	absent = errors.Is(err, unix.ENOENT)
	return absent, absent
}

// IsMissing reports whether nothing is at path, after following links. It is cheaper than os.Stat.
func IsMissing(path string) bool {
	err := unix.Access(path, unix.F_OK)
	return err != nil && IsAbsent(err)
}

func querySpelling(path string) (spelled string, known bool) { return path, true }

func volumes() []string { return nil }

//go:build cgo

package keeper

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/filewatch"
)

// A dirWatcher has SIGIO sent when one of its directories changes. It holds each open, by path.
//
// It uses dnotify. Closing an inotify descriptor takes 7 ms, and a user may have only 128 of them,
// which editors use up.
type dirWatcher map[string]watchedDir

type watchedDir struct {
	// fd is -1 while the directory is not open.
	fd       int
	dev, ino uint64
	events   filewatch.DirEvents
}

// setPaths chooses the directories that refresh opens: all those above the given paths. A guarded
// path matters when it is created or replaced, and one to set aside also when it is written.
func (w dirWatcher) setPaths(guarded, setAside []string) {
	wanted := map[string]filewatch.DirEvents{}
	for _, path := range slices.Concat(guarded, setAside) {
		for ; path != "/"; path = filepath.Dir(path) {
			wanted[filepath.Dir(path)] = filewatch.Created
		}
	}
	for _, path := range setAside {
		wanted[filepath.Dir(path)] |= filewatch.Modified
	}
	for path, old := range w {
		if old.events != wanted[path] {
			old.close()
			delete(w, path)
		}
	}
	for path, events := range wanted {
		if _, kept := w[path]; !kept {
			w[path] = watchedDir{fd: -1, events: events}
		}
	}
}

func (d watchedDir) close() {
	if d.fd >= 0 {
		unix.Close(d.fd)
	}
}

// refresh opens the directories that have appeared or been replaced.
// After an error, changes may go unsignalled, and the caller must poll.
func (w dirWatcher) refresh() error {
	var failed error
	// Parents come first. Otherwise a directory that is made between the two would never be watched.
	for _, path := range slices.Sorted(maps.Keys(w)) {
		old := w[path]
		var stat unix.Stat_t
		if err := unix.Lstat(path, &stat); err != nil {
			continue
		}
		if old.fd >= 0 && stat.Dev == old.dev && stat.Ino == old.ino {
			continue
		}
		old.close()
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		w[path] = watchedDir{fd: fd, dev: stat.Dev, ino: stat.Ino, events: old.events}
		if err == nil {
			err = filewatch.SignalOn(fd, old.events)
		}
		// Other errors do not count. A directory that cannot be listed belongs to another user,
		// who will not be replacing guarded files.
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENOMEM) {
			failed = err
		}
	}
	return failed
}

//go:build cgo

package runtime

import (
	"errors"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// From linux/fcntl.h.
const (
	dnModify    = 0x2
	dnCreate    = 0x4
	dnMultishot = 0x80000000
)

const (
	// pollInterval is for a kernel without dnotify.
	pollInterval = 50 * time.Millisecond
	// restFactor keeps quick checks of a busy directory to a twentieth of a processor.
	// Slow ones take more: maxRest keeps a command with many guards from stretching the wait.
	restFactor = 19
	maxRest    = 5 * time.Millisecond
)

// watchGuards checks them at once, and whenever one, or a directory above one, may have
// been replaced, or a path to set aside written to. In between it does jobs, which
// may change the guards. It returns when a check fails or stop is closed.
//
// It uses dnotify. Closing an inotify descriptor takes 7 ms, and a user may have
// only 128 of them, which editors use up.
func (s *sandbox) watchGuards(jobs <-chan func(), stop <-chan struct{}) error {
	w := watcher{}
	w.aim(s.view.Guarded(), s.extras.SetAside)
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGIO)
	var ticks <-chan time.Time
	for {
		began := time.Now()
		if err := w.refresh(); err != nil && ticks == nil {
			logrus.WithError(err).Debug("polling the guards")
			ticks = time.Tick(pollInterval)
		}
		if err := s.checkGuards(); err != nil {
			return err
		}
		// A change during the rest is seen after it.
		var job func()
		select {
		case <-stop:
			return nil
		case job = <-jobs:
		case <-time.After(min(restFactor*time.Since(began), maxRest)):
			select {
			case <-stop:
				return nil
			case job = <-jobs:
			case <-changes:
			case <-ticks:
			}
		}
		if job != nil {
			job()
			w.aim(s.view.Guarded(), s.extras.SetAside)
		}
	}
}

// A watcher holds open each directory that it watches, by path.
type watcher map[string]watchedDir

type watchedDir struct {
	fd       int
	dev, ino uint64
	events   uint32
}

// aim sets the directories to watch.
func (w watcher) aim(paths, edited []string) {
	wanted := map[string]uint32{}
	for _, path := range slices.Concat(paths, edited) {
		for ; path != "/"; path = filepath.Dir(path) {
			wanted[filepath.Dir(path)] = dnCreate
		}
	}
	for _, path := range edited {
		wanted[filepath.Dir(path)] |= dnModify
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

// refresh follows the directories that have appeared or been replaced.
func (w watcher) refresh() (failed error) {
	// Parents first, or a directory made between the two would never be watched.
	for _, path := range slices.Sorted(maps.Keys(w)) {
		old := w[path]
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) != nil || old.fd >= 0 && stat.Dev == old.dev && stat.Ino == old.ino {
			continue
		}
		old.close()
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		w[path] = watchedDir{fd: fd, dev: stat.Dev, ino: stat.Ino, events: old.events}
		if err == nil {
			// By default the signal goes to the calling thread, and is lost once that ends.
			_, err = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, os.Getpid())
		}
		if err == nil {
			_, err = unix.FcntlInt(uintptr(fd), unix.F_NOTIFY, int(old.events|dnMultishot))
		}
		// A directory that cannot be listed is another user's, who will not be replacing guards.
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENOMEM) {
			failed = err
		}
	}
	return failed
}

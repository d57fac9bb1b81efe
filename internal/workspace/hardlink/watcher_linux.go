package hardlink

import (
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/filewatch"
)

const (
	// minWatched is the number of directories from which watching them is cheaper than a look at each.
	minWatched = 32
	// idleTime ends the watch of an unused sandbox, since a user may have only 128 inotify instances.
	idleTime = 15 * time.Minute
)

// A watcher tells whether a scan could find anything new. Until it is started, it ignores what is added.
type watcher struct {
	mu    sync.Mutex
	files *filewatch.Watcher
	// isNew says that no scan has finished since the watching began.
	isNew bool
	// isNeedless says that the last scan was too small to be worth a watch.
	isNeedless bool
	expiry     *time.Timer
}

// start precedes a scan, and forgets the changes so far.
func (w *watcher) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.files != nil:
		w.files.Reset(func() {})
	case !w.isNeedless:
		w.files = filewatch.New()
		w.isNew = true
		w.expiry = time.AfterFunc(idleTime, w.close)
	}
}

// add watches a directory that is about to be listed. Outside the package directories, its files do not matter.
func (w *watcher) add(dir string, holdsPackages bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.files == nil:
	case holdsPackages:
		w.files.Entries(dir)
	default:
		w.files.Subdirs(dir, venvMarker)
	}
}

// addPath watches the entries of a directory, and the way to it.
func (w *watcher) addPath(dir string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files != nil {
		w.files.Entries(dir)
		w.files.Path(dir)
	}
}

// addOnce is add for a directory that an earlier scan of this watcher would have added.
func (w *watcher) addOnce(dir string, holdsPackages bool) {
	if w.isNew {
		w.add(dir, holdsPackages)
	}
}

// finish follows a scan that looked at this many directories.
func (w *watcher) finish(visited int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isNew = false
	w.isNeedless = visited < minWatched
	switch {
	case w.files == nil:
	case w.isNeedless:
		w.stop()
	default:
		w.files.AcceptNew()
	}
}

func (w *watcher) isQuiet() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files == nil {
		return false
	}
	w.expiry.Reset(idleTime)
	return !w.files.Changed()
}

func (w *watcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files != nil {
		w.stop()
	}
}

func (w *watcher) stop() {
	w.expiry.Stop()
	go w.files.Close() // It takes the kernel some milliseconds.
	w.files = nil
}

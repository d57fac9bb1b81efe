package filewatch

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// leastLimit is the number of watches that a Watcher may have on any host.
const leastLimit = 4096

const (
	entries = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB
	// A write through a mapping shows only when the file is closed.
	contents = entries | unix.IN_MODIFY | unix.IN_CLOSE_WRITE
)

// A Watcher may report a change that did not happen, but misses none: if it cannot watch, it always
// reports one. It uses inotify, which has queued an event by the time that the changing call returns.
type Watcher struct {
	fd      int
	limit   int
	watches map[int]*watch
	// known holds, by path, the watches that were set since Reset.
	known   map[string]*watch
	changed bool
}

// A watch says which of an inode's events count.
type watch struct {
	mask       uint32
	everything bool
	subdirs    bool
	names      map[string]bool
	patterns   []string
}

// New returns a Watcher that watches nothing yet. It may take a quarter of the user's allowance of watches,
// which leaves the rest to editors and build tools.
func New() *Watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		fd = -1
	}
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // Without it, the least limit holds.
	allowance, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	limit := max(leastLimit, allowance/4)
	return &Watcher{fd: fd, limit: limit, watches: map[int]*watch{}, known: map[string]*watch{}}
}

// Close stops the watching. It takes the kernel some milliseconds.
func (w *Watcher) Close() {
	if w.fd >= 0 {
		unix.Close(w.fd)
	}
	w.fd = -1
}

// Reset forgets the changes so far, and calls add, which should name all the files
// again. A file that is first named after that counts as changed, since it may
// have been read before it was watched.
func (w *Watcher) Reset(add func()) {
	w.Changed()
	clear(w.known)
	add()
	w.changed = false
}

// AcceptNew keeps the files that were first named since Reset from counting as changed. It is for a caller
// that named each before reading it, and that has not called Changed since.
func (w *Watcher) AcceptNew() { w.changed = false }

// Subdirs watches for the directories in dir, and for the entries whose names match a pattern.
func (w *Watcher) Subdirs(dir string, patterns ...string) {
	if found := w.add(dir, entries); found != nil {
		found.subdirs = true
		found.patterns = patterns
	}
}

// Entries watches for every entry of dir.
func (w *Watcher) Entries(dir string) {
	if found := w.add(dir, entries); found != nil {
		found.everything = true
	}
}

// Path watches a name, whether it exists or not, and each directory on the way to it.
func (w *Watcher) Path(path string) {
	mask := uint32(contents) // The file's content counts, but only the entries of the directories above.
	for ; !paths.IsRoot(path); path = paths.Parent(path) {
		if found := w.add(paths.Parent(path), mask); found != nil {
			found.names[filepath.Base(path)] = true
		}
		mask = entries
	}
}

// Tree watches each file at and beneath root, through whichever link it is written.
func (w *Watcher) Tree(root string) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if found := w.add(path, contents); found != nil {
			found.everything = true
		} else if w.fd < 0 {
			return filepath.SkipAll
		}
		return nil
	})
}

// add returns nil for a path that is absent or unreadable. The watch on its directory sees if that changes.
func (w *Watcher) add(path string, mask uint32) *watch {
	if found := w.known[path]; w.fd < 0 || found != nil && found.mask&mask == mask {
		return found
	}
	id, err := unix.InotifyAddWatch(w.fd, path, mask|unix.IN_MASK_ADD|unix.IN_DONT_FOLLOW)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) || len(w.watches) > w.limit {
		w.Close()
		return nil
	}
	if err != nil {
		return nil
	}
	found := w.watches[id]
	if found == nil {
		found = &watch{names: map[string]bool{}}
	}
	w.changed = w.changed || found.mask&mask != mask
	found.mask |= mask
	w.watches[id] = found
	w.known[path] = found
	return found
}

// Changed reports whether a watched file may have changed since Reset.
func (w *Watcher) Changed() bool {
	var buffer [4096]byte
	for w.fd >= 0 {
		n, err := unix.Read(w.fd, buffer[:])
		if err != nil {
			return w.changed || !errors.Is(err, unix.EAGAIN)
		}
		w.parse(buffer[:n])
	}
	return true
}

// parse reads inotify_event records.
func (w *Watcher) parse(events []byte) {
	const maskAt, lengthAt, nameAt = 4, 12, 16
	for len(events) > 0 {
		id := int(int32(binary.NativeEndian.Uint32(events)))
		mask := binary.NativeEndian.Uint32(events[maskAt:])
		end := nameAt + binary.NativeEndian.Uint32(events[lengthAt:])
		name := unix.ByteSliceToString(events[nameAt:end])
		events = events[end:]
		// An event with no name is about the inode itself, or says that the queue overflowed.
		if found := w.watches[id]; name == "" || found == nil || found.counts(name, mask) {
			w.changed = true
		}
		if mask&unix.IN_IGNORED != 0 {
			delete(w.watches, id)
		}
	}
}

func (w *watch) counts(name string, mask uint32) bool {
	matches := func(pattern string) bool {
		isMatch, _ := filepath.Match(pattern, name) // A bad pattern matches nothing.
		return isMatch
	}
	return w.everything || w.names[name] || w.subdirs && mask&unix.IN_ISDIR != 0 ||
		slices.ContainsFunc(w.patterns, matches)
}

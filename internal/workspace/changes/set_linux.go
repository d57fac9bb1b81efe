package changes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Set is a sealed change set, locked for this process.
type Set struct {
	record
	dir  state.ChangeSet
	lock *os.File
}

// ID returns the name by which the user knows the set.
func (s *Set) ID() string { return s.dir.ID() }

// Close unlocks the set.
func (s *Set) Close() { s.lock.Close() }

// Changes lists the set's entries, without the directories that only lead to changes.
func (s *Set) Changes() []*Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e *Entry) bool { return e.Kind == unchanged })
}

func (s *Set) recordPath() string { return filepath.Join(string(s.dir), "set.json") }

func (s *Set) load() error {
	data, err := os.ReadFile(s.recordPath())
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, &s.record)
	// The version is read even where the rest does not fit.
	if s.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote the change set %s; upgrade to open it", s.ID())
	}
	if err != nil || s.Version < 1 || slices.Contains(s.Entries, nil) {
		return fmt.Errorf("%s is damaged; what the run wrote is in the layers beside it, "+
			"until you remove that folder", s.recordPath())
	}
	return nil
}

// save replaces the record in one step. If durable, that outlasts a loss of power.
func (s *Set) save(durable bool) error {
	data, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if durable {
		flags |= os.O_SYNC
	}
	next, err := os.OpenFile(s.recordPath()+".new", flags, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err := errors.Join(err, next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), s.recordPath()); err != nil || !durable {
		return err
	}
	return s.lock.Sync() // The lock is the set's directory.
}

// saveOrRemove removes a set that has no changes left.
func (s *Set) saveOrRemove() error {
	if len(s.Changes()) == 0 {
		return s.remove()
	}
	return s.save(true)
}

// remove deletes the record first, since Pending clears away a directory that has none.
func (s *Set) remove() error {
	if err := os.Remove(s.recordPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	checkpoint()
	return state.RemoveAll(string(s.dir))
}

// rootOf returns the innermost of Roots that holds path.
func (s *Set) rootOf(path string) (root string) {
	for _, candidate := range s.Roots {
		if paths.Within(path, string(candidate)) && len(candidate) > len(root) {
			root = string(candidate)
		}
	}
	return root
}

// content returns where the run's file for a path lies.
func (s *Set) content(path string) string {
	root := s.rootOf(path)
	return s.dir.Upper(root) + path[len(root):]
}

// Open returns the set with an id.
func Open(stateDir state.Dir, id string) (*Set, error) {
	switch s, err := open(stateDir, id); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no change set %s; `cordon changes` lists them, "+
			"and a file of that name is ./%[1]s", id)
	case errors.Is(err, state.ErrBusy) && s.Sealed:
		return nil, fmt.Errorf("another cordon is at work on the change set %s", id)
	case errors.Is(err, state.ErrBusy):
		return nil, fmt.Errorf("the change set %s is still being written; "+
			"wait for its run, or end its sandbox with `cordon down`", id)
	case err != nil:
		return nil, err
	default:
		return s, nil
	}
}

// open locks and reads a set. Even with an error, it returns what it could read.
func open(stateDir state.Dir, id string) (s *Set, err error) {
	s = &Set{dir: state.ChangeSet(filepath.Join(stateDir.ChangeSets(), id))}
	if stateDir == "" || !IsID(id) {
		return s, fs.ErrNotExist
	}
	s.lock, err = state.Lock(string(s.dir), state.IfFree)
	if errors.Is(err, state.ErrBusy) {
		if err := s.load(); err != nil {
			return s, err
		}
	}
	if err != nil {
		return s, err
	}
	if err := s.loadAndRecover(); err != nil {
		s.Close()
		return s, err
	}
	return s, nil
}

// loadAndRecover reads a locked set, and completes what a killed process left undone: sealing or removing it.
func (s *Set) loadAndRecover() error {
	err := s.load()
	if errors.Is(err, fs.ErrNotExist) {
		// A directory without layers is left alone, since its run may be about to lock it.
		if _, err := os.Stat(filepath.Join(string(s.dir), "layers")); err == nil {
			_ = state.RemoveAll(string(s.dir)) // If this fails, the next listing tries again.
		}
	}
	if err != nil || s.Sealed {
		return err
	}
	if err := s.seal(); err != nil {
		return err
	}
	if len(s.Changes()) == 0 {
		return fs.ErrNotExist
	}
	return nil
}

// maxSyncs is how many files are flushed one by one. Past that, their file systems are.
const maxSyncs = 200

// flush makes files and directories outlast a loss of power. It passes over those that it cannot open.
func flush(names []string) error {
	flushed := map[uint64]bool{}
	for _, name := range names {
		stat, err := lstat(name)
		if err != nil || flushed[stat.Dev] || typeOf(stat) != File && typeOf(stat) != Directory {
			continue
		}
		fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		if len(names) > maxSyncs {
			err = unix.Syncfs(fd)
			flushed[stat.Dev] = true
		} else {
			err = unix.Fsync(fd)
		}
		unix.Close(fd)
		// Some file systems cannot flush a directory.
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return &os.PathError{Op: "flush", Path: name, Err: err}
		}
	}
	return nil
}

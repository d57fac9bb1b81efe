package changes

import (
	"cmp"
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

// ID is its name for the user.
func (s *Set) ID() string { return s.dir.ID() }

// Close unlocks it.
func (s *Set) Close() { s.lock.Close() }

// Changes lists its entries, less the directories that only lead to them.
func (s *Set) Changes() []*Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e *Entry) bool { return e.Kind == onTheWay })
}

func (s *Set) recordPath() string { return filepath.Join(string(s.dir), "set.json") }

func (s *Set) load() error {
	data, err := os.ReadFile(s.recordPath())
	if err != nil {
		return err
	}
	// The version is read even where the rest does not fit.
	if err = json.Unmarshal(data, &s.record); s.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote the change set %s; upgrade to open it", s.ID())
	}
	if err != nil || s.Version < 1 || slices.Contains(s.Entries, nil) {
		return fmt.Errorf("%s is damaged; what the run wrote is in the layers beside it, until you remove that folder", s.recordPath())
	}
	return nil
}

// save replaces the record in one step. If durable, that outlasts a loss of power.
func (s *Set) save(durable bool) error {
	data, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	next, err := os.OpenFile(s.recordPath()+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = next.Write(data); err == nil && durable {
		err = next.Sync()
	}
	if err = errors.Join(err, next.Close()); err == nil {
		err = os.Rename(next.Name(), s.recordPath())
	}
	if err == nil && durable {
		err = s.lock.Sync()
	}
	return err
}

// saveOrRemove removes a set that has no changes left.
func (s *Set) saveOrRemove() error {
	if len(s.Changes()) == 0 {
		return s.remove()
	}
	return s.save(true)
}

// remove takes the record first: a directory without one is rubbish, which Pending clears.
func (s *Set) remove() error {
	if err := os.Remove(s.recordPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	step()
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
func Open(folder state.Dir, id string) (*Set, error) {
	switch s, err := open(folder, id); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no change set %s; `cordon changes` lists them, and a file of that name is ./%[1]s", id)
	case errors.Is(err, state.ErrBusy) && s.Sealed:
		return nil, fmt.Errorf("another cordon is at work on the change set %s", id)
	case errors.Is(err, state.ErrBusy):
		return nil, fmt.Errorf("the change set %s is still being written; wait for its run, or end its sandbox with `cordon down`", id)
	case err != nil:
		return nil, err
	default:
		return s, nil
	}
}

// open returns what it could read, also with an error.
func open(folder state.Dir, id string) (s *Set, err error) {
	s = &Set{dir: state.ChangeSet(filepath.Join(folder.ChangeSets(), id))}
	if folder == "" || !IsID(id) {
		return s, fs.ErrNotExist
	}
	if s.lock, err = state.Lock(string(s.dir), state.IfFree); errors.Is(err, state.ErrBusy) {
		return s, cmp.Or(s.load(), err)
	} else if err != nil {
		return s, err
	}
	err = s.load()
	switch _, layers := os.Stat(filepath.Join(string(s.dir), "layers")); {
	// A directory with nothing in it may be about to be locked by its run.
	case errors.Is(err, fs.ErrNotExist) && layers == nil:
		_ = state.RemoveAll(string(s.dir)) // the next listing tries again
	case err == nil && !s.Sealed:
		if err = s.seal(); err == nil && len(s.Changes()) == 0 {
			err = fs.ErrNotExist
		}
	}
	if err != nil {
		s.Close()
	}
	return s, err
}

// maxSyncs is how many files are flushed one by one. Past that, their file systems are.
const maxSyncs = 200

// flush makes files and directories outlast a loss of power. It passes over those that it cannot open.
func flush(names []string) error {
	flushed := map[uint64]bool{}
	for _, name := range names {
		var stat unix.Stat_t
		if unix.Lstat(name, &stat) != nil || flushed[stat.Dev] || typeOf(&stat) != File && typeOf(&stat) != Directory {
			continue
		}
		fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		if len(names) > maxSyncs {
			err, flushed[stat.Dev] = unix.Syncfs(fd), true
		} else {
			err = unix.Fsync(fd)
		}
		// Some file systems cannot flush a directory.
		if unix.Close(fd); err != nil && !errors.Is(err, unix.EINVAL) {
			return &os.PathError{Op: "flush", Path: name, Err: err}
		}
	}
	return nil
}

package changes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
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

// workspacePath names a file that exists only while the record should.
func (s *Set) workspacePath() string { return filepath.Join(string(s.dir), "workspace") }

func (s *Set) load() error {
	data, err := os.ReadFile(s.recordPath())
	// A run that is beginning may have written both files since.
	if errors.Is(err, fs.ErrNotExist) && exists(s.workspacePath()) && !exists(s.recordPath()) {
		return s.damaged()
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, &s.record)
	// The version is read even where the rest does not fit.
	if s.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote the change set %s; upgrade to open it", s.ID())
	}
	if err != nil || !s.isValid() {
		return s.damaged()
	}
	return nil
}

// damaged forgets what was read of the record, and returns the error for that.
func (s *Set) damaged() error {
	s.record = record{}
	return fmt.Errorf("%s is damaged; what the run wrote is in the layers beside it, until you remove that folder; "+
		"to take another set, give its ID", s.recordPath())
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
	if err := os.Rename(next.Name(), s.recordPath()); err != nil || !durable || !locksDirectory {
		return err
	}
	return s.lock.Sync() // The lock is the set's directory.
}

// saveOrRemove removes a set that has no changes left.
func (s *Set) saveOrRemove() error {
	if s.Held {
		s.dropEmptyDirs()
	}
	if len(s.Changes()) == 0 {
		return s.remove()
	}
	return s.save(true)
}

// remove deletes the record first, since Pending clears away a directory that has none.
func (s *Set) remove() error {
	for _, path := range []string{s.workspacePath(), s.recordPath()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	apply.Checkpoint()
	if !locksDirectory {
		s.Close() // An open file cannot be removed there.
	}
	return state.RemoveAll(string(s.dir))
}

// Targets lists the paths at or beneath which an Apply may write. Those are the set's roots, but in the place of a
// home directory the names at its top that hold changes. A path need not exist yet.
func (s *Set) Targets() []string {
	homes := rawtext.Convert[string](s.Homes)
	// --write can name the user's home too.
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil {
		homes = append(homes, home)
	}
	isHome := func(root string) bool { return slices.Contains(homes, root) }
	if s.Held {
		return s.heldTargets()
	}
	targets := slices.DeleteFunc(rawtext.Convert[string](s.Roots), isHome)
	for _, e := range s.Changes() {
		if root := s.rootOf(e.path()); isHome(root) {
			name, _, _ := strings.Cut(strings.TrimPrefix(filepath.ToSlash(e.path()[len(root):]), "/"), "/")
			targets = append(targets, filepath.Join(root, name))
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// heldTargets lists the outermost changes, since a held set's root may be of any size.
func (s *Set) heldTargets() (targets []string) {
	all := s.index()
	for _, e := range s.Changes() {
		if !slices.ContainsFunc(all.above(e.path()), func(outer *Entry) bool { return outer.Kind != unchanged }) {
			targets = append(targets, e.path())
		}
	}
	return targets
}

// content returns where the run's file for a path lies.
func (s *Set) content(path string) string {
	root := s.rootOf(path)
	return s.dir.Upper(root) + path[len(root):]
}

// Open returns the set with an id.
func Open(stateDir state.Dir, id string) (*Set, error) {
	s, err := open(stateDir, id)
	switch {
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
	}
	if err := s.mergeConfigs(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// open locks and reads a set. Even with an error, it returns what it could read.
func open(stateDir state.Dir, id string) (s *Set, err error) {
	s = &Set{dir: state.ChangeSet(filepath.Join(stateDir.ChangeSets(), id))}
	if stateDir == "" || !IsID(id) {
		return s, fs.ErrNotExist
	}
	s.lock, err = lockSet(s.dir, state.IfFree)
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
		// The cause is not wrapped, since a missing file does not mean that the set is missing.
		return fmt.Errorf("the change set %s cannot be listed: %s", s.ID(), err.Error())
	}
	if len(s.Changes()) == 0 {
		return fs.ErrNotExist
	}
	return nil
}

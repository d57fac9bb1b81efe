package changes

import (
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A HeldFile is a file, a link or a deletion that a run left, and that is not to stay on the host.
type HeldFile struct {
	apply.Step
	// Root is the writable directory that holds it.
	Root string
	// Config is set for a config of git's.
	Config *ConfigEdit
	// Stale says that the host has changed its own file since the run wrote this one.
	Stale bool
}

// Hold makes a set of files, and calls takeOff once they are safe in it. The id is "" if that was not called.
// Earlier sets of the workspace lose the changes that this one has too.
func Hold(stateDir state.Dir, workspace string, files []HeldFile, takeOff func() error) (id string, err error) {
	s := &Set{dir: stateDir.NewChangeSet()}
	if err := os.MkdirAll(stateDir.ChangeSets(), 0o700); err != nil {
		return "", err
	}
	if err := os.Mkdir(string(s.dir), 0o700); err != nil {
		return "", err
	}
	if s.lock, err = lockSet(s.dir, state.Exclusive); err != nil {
		return "", err
	}
	defer s.Close()
	s.record = record{
		Version: formatVersion, Workspace: rawtext.String(workspace), Began: time.Now(), Sealed: true, Held: true,
	}
	if err := s.fill(files); err != nil {
		return "", errors.Join(err, s.remove())
	}
	err = takeOff()
	s.listHeld(files)
	if err = errors.Join(err, s.save(true)); err == nil {
		s.supersede(stateDir)
	}
	return s.ID(), err
}

// fill makes the set whole and durable.
func (s *Set) fill(files []HeldFile) error {
	written := []string{filepath.Dir(string(s.dir))}
	for _, f := range files {
		if !slices.Contains(s.Roots, rawtext.String(f.Root)) {
			s.Roots = append(s.Roots, rawtext.String(f.Root))
		}
	}
	for _, f := range files {
		if err := s.copyIn(f.Step); err != nil {
			return err
		}
		written = append(written, s.content(f.Path))
	}
	s.listHeld(files)
	if err := errors.Join(apply.Flush(written), s.save(true)); err != nil {
		return err
	}
	return os.WriteFile(s.workspacePath(), []byte(s.Workspace+"\n"), 0o600)
}

// copyIn puts a Step's file into its layer.
func (s *Set) copyIn(step apply.Step) error {
	if step.Node == nil {
		return nil
	}
	root := s.rootOf(step.Path)
	if err := os.MkdirAll(s.dir.Upper(root), 0o700); err != nil {
		return err
	}
	layer, err := os.OpenRoot(s.dir.Upper(root))
	if err != nil {
		return err
	}
	defer layer.Close()
	name := filepath.Join(".", step.Path[len(root):])
	if err := layer.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if step.Node.Type == tree.Link {
		return layer.Symlink(string(step.Node.Target), name)
	}
	file, err := layer.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(step.WriteContent(file), file.Close())
}

// listHeld gives the set the entries that lead from the host's files, as they are now, to the held ones.
func (s *Set) listHeld(files []HeldFile) {
	all := entryIndex{}
	for _, f := range files {
		e := &Entry{Path: rawtext.String(f.Path), Kind: Deleted, Base: heldBase(f.Path), Config: f.Config}
		e.Stale = f.Stale
		if f.Node != nil {
			upper, _ := lstat(s.content(f.Path)) // If it is lost, an apply says so.
			e.Now = node{Type: f.Node.Type, Mode: f.Node.Mode, UID: f.Node.UID, GID: f.Node.GID}
			e.Now.Size = nodeOf(upper).Size
			e.Kind = addedOrChanged(e.Base)
		}
		all[f.Path] = e
	}
	for _, f := range files {
		for dir := paths.Parent(f.Path); paths.Within(dir, f.Root) && !paths.IsRoot(dir); dir = paths.Parent(dir) {
			if outer := all[dir]; outer == nil || outer.Kind == Deleted && f.Node != nil {
				all[dir] = directoryEntry(dir, all[f.Path].Now)
			}
		}
	}
	s.Entries = nil
	for _, path := range slices.Sorted(maps.Keys(all)) {
		e := all[path]
		// A directory goes with the one around it, whose place a file takes.
		if e.Kind == unchanged && slices.ContainsFunc(all.above(path), (*Entry).removesDir) {
			e.Kind, e.Now = Deleted, node{}
		}
		s.Entries = append(s.Entries, e)
	}
}

func addedOrChanged(base node) Kind {
	if base.Type == "" {
		return Added
	}
	return Changed
}

// directoryEntry returns the entry of a directory above a held file.
func directoryEntry(path string, inner node) *Entry {
	e := &Entry{Path: rawtext.String(path), Base: heldBase(path)}
	e.Now = e.Base
	if e.Base.Type != tree.Directory {
		e.Kind = addedOrChanged(e.Base)
		e.Now = node{Type: tree.Directory, Mode: 0o755, UID: inner.UID, GID: inner.GID}
	}
	return e
}

// heldBase describes the host's file with its content, since git rewrites the settings that it tracks.
func heldBase(path string) node {
	host, _ := lstat(path) // What cannot be reached counts as absent, and is a conflict later.
	base := nodeOf(host)
	if host.Is(tree.File) {
		base.Hash = hashOf(path)
	}
	return base
}

// hashOf is zero for a file that cannot be read.
func hashOf(path string) tree.Hash {
	file, err := openRead(path)
	if err != nil {
		return tree.Hash{}
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return tree.Hash{}
	}
	return tree.Hash(digest.Sum(nil))
}

// supersede takes the changes that s has out of the workspace's other held sets, as far as it can.
func (s *Set) supersede(stateDir state.Dir) {
	entries, _ := os.ReadDir(stateDir.ChangeSets()) // At worst, a change is in two sets.
	for _, entry := range entries {
		other := &Set{dir: state.ChangeSet(filepath.Join(stateDir.ChangeSets(), entry.Name()))}
		if other.ID() == s.ID() || other.load() != nil || !other.Held || other.Workspace != s.Workspace {
			continue
		}
		if other, err := Open(stateDir, entry.Name()); err == nil {
			other.dropRepeated(s)
			other.Close()
		}
	}
}

func (s *Set) dropRepeated(newer *Set) {
	all := newer.index()
	repeated := slices.DeleteFunc(s.Changes(), func(e *Entry) bool {
		twin := all[e.path()]
		if twin == nil || e.Now.Type == tree.Directory || twin.Now.Type != e.Now.Type {
			return true
		}
		if e.Config != nil && twin.Config != nil {
			return e.Config.appliedTo(string(twin.Config.Base)) != twin.Config.appliedTo(string(twin.Config.Base))
		}
		own, theirs := s.content(e.path()), newer.content(e.path())
		a, _ := lstat(own) // A deletion has no content.
		b, _ := lstat(theirs)
		return e.Now.Type != "" && (a == nil || b == nil || !sameContent(own, theirs, a, b))
	})
	if len(repeated) == 0 || s.Applying != nil {
		return
	}
	s.drop(repeated)
	_ = s.saveOrRemove() // At worst, a change is in two sets.
}

// dropEmptyDirs takes the directories that lead to no file out of a held set.
func (s *Set) dropEmptyDirs() {
	all := s.index()
	needed := map[*Entry]bool{}
	for _, e := range s.Entries {
		if e.Now.Type == tree.Directory {
			continue
		}
		for _, inner := range append(all.above(e.path()), e) {
			needed[inner] = true
		}
	}
	s.Entries = slices.DeleteFunc(s.Entries, func(e *Entry) bool { return !needed[e] })
}

// Join notes that one run has left two sets, so that a verb which is given no id takes both.
func Join(stateDir state.Dir, a, b string) {
	for id, other := range map[string]string{a: b, b: a} {
		if s, err := Open(stateDir, id); err == nil {
			s.With = other
			_ = s.save(false) // At worst, each needs its own command.
			s.Close()
		}
	}
}

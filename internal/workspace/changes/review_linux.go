package changes

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/report"
)

// A Review is a set that a run is writing to.
type Review struct{ set *Set }

// Begin makes p's change set, with its empty layers and a description of the files that they will cover.
func Begin(p *plan.Plan) (*Review, error) {
	// This precedes the copy of a single file, so that a change between the two is a conflict.
	trees, err := scanRoots(p)
	if err != nil {
		return nil, err
	}
	lock, err := state.LockNew(string(p.ChangeSet), state.IfFree)
	if err != nil {
		return nil, err
	}
	s := &Set{dir: p.ChangeSet, lock: lock}
	if _, err := lock.ReadDir(1); !errors.Is(err, io.EOF) {
		s.Close()
		return nil, fmt.Errorf("%s exists already; try again", s.dir)
	}
	if err := s.create(p, trees); err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return &Review{set: s}, nil
}

// Adopt moves files from the directory from into the set, as if the run had written them to the home root.
// It comes last before End, and from must be in the state directory.
func (r *Review) Adopt(root, from string, names []string) error {
	s := r.set
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	upper := s.dir.Upper(root)
	if err := os.MkdirAll(upper, 0o700); err != nil {
		return err
	}
	if !slices.Contains(s.Roots, rawtext.String(root)) {
		// The run began with none of these names, so it has not seen what the host has under one.
		if err := s.saveBefore(root, new(tree.NodeOf(info))); err != nil {
			return err
		}
		s.Roots = append(s.Roots, rawtext.String(root))
		s.Homes = append(s.Homes, rawtext.String(root))
		s.Restrictions.Granted = append(s.Restrictions.Granted, rawtext.String(root))
	}
	// The record comes first, so that a crash leaves no file that it does not lead to.
	if err := errors.Join(s.save(false), os.Chmod(upper, info.Mode())); err != nil {
		return err
	}
	for _, name := range names {
		source := filepath.Join(from, name)
		if info, err := os.Lstat(source); err == nil && info.IsDir() {
			_ = os.Chmod(source, info.Mode()|0o200) // A directory must be writable to be moved.
		}
		if err := os.Rename(source, filepath.Join(upper, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) create(p *plan.Plan, trees map[string]*tree.Node) error {
	s.record = record{Version: formatVersion, Workspace: rawtext.String(p.Workspace), Restrictions: restrictionsOf(p)}
	s.Scanned = true
	s.Configs = configsOf(p)
	for _, rule := range p.Reviewed {
		if err := s.makeLayer(rule.Path); err != nil {
			return err
		}
		if err := s.saveBefore(rule.Path, trees[rule.Path]); err != nil {
			return err
		}
		s.Roots = append(s.Roots, rawtext.String(rule.Path))
	}
	// The layers are older than this, so only what the run writes counts as recent.
	s.Began = time.Now()
	if err := s.save(false); err != nil {
		return err
	}
	return os.WriteFile(s.workspacePath(), []byte(p.Workspace+"\n"), 0o600)
}

func (s *Set) makeLayer(root string) error {
	layer, upper := s.dir.Layer(root), s.dir.Upper(root)
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(layer, "work"), 0o700); err != nil {
		return err
	}
	// The overlay would be mounted without extended attributes, and fail only later.
	if err := unix.Setxattr(layer, "user.cordon", nil, 0); err != nil {
		return fmt.Errorf("the file system of %s keeps no extended attributes (%w); XDG_STATE_HOME moves it",
			s.dir, err)
	}
	if info.IsDir() {
		err = os.Mkdir(upper, 0o700)
	} else {
		err = copyFile(root, upper)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(upper, info.Mode()), os.Chtimes(upper, time.Time{}, info.ModTime()))
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = tree.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Dropped names, after End, the edits of git's configs that the set leaves out.
func (r *Review) Dropped() []report.Notice { return r.set.droppedKeys() }

// End seals the set, which nothing may write to any more. The id is "" if nothing changed.
func (r *Review) End() (id, summary string, err error) {
	defer r.set.Close()
	if err := r.set.seal(); err != nil {
		return r.set.ID(), "", err
	}
	if len(r.set.Changes()) == 0 {
		return "", "", nil
	}
	return r.set.ID(), Summarise(r.set.Changes()), nil
}

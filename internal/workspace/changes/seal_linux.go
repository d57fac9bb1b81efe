package changes

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitedit"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

const (
	overlayAttributes = "user.overlay."
	// opaqueAttribute marks a directory that hides the host's.
	opaqueAttribute = overlayAttributes + "opaque"
	// originAttribute marks a file that was copied from the host.
	originAttribute = overlayAttributes + "origin"
)

// A savedMode is a line of modes.json.
type savedMode struct {
	Inode uint64 `json:"inode"`
	Mode  uint32 `json:"mode"`
}

// A sealer compares the layers with the host.
type sealer struct {
	*Set
	// modes holds the run's modes of the files that were made readable. It is keyed by inode, since
	// a file may have several names.
	modes map[uint64]uint32
	// orphans are files that the run copied from the host, and that the host may have removed since.
	orphans []*Entry
}

// seal lists the changes. It looks only where the run wrote, and beneath what the run deleted.
func (s *Set) seal() error {
	// The keeper of a run that crashed has left its flags in git's index.
	gitedit.Sweep(s.dir.Dir())
	lister := sealer{Set: s, modes: map[uint64]uint32{}}
	if err := lister.listEntries(); err != nil {
		return err
	}
	s.Sealed = true
	if len(s.Changes()) == 0 {
		return s.remove()
	}
	written := []string{filepath.Dir(string(s.dir))}
	for _, e := range s.Entries {
		written = append(written, s.content(e.path()))
	}
	// The record is saved even if the content could not be flushed.
	return errors.Join(flush(written), s.save(true))
}

func (s *sealer) listEntries() error {
	s.readModes()
	s.Entries = nil
	for _, root := range rawtext.Convert[string](s.Roots) {
		if err := state.RemoveAll(filepath.Join(s.dir.Layer(root), "work")); err != nil {
			return err
		}
		if err := s.visit(root, s.dir.Upper(root), true, false); err != nil {
			return err
		}
	}
	// A file that the run renamed looks like an orphan, but leaves a deletion behind.
	deletesFile := func(e *Entry) bool { return e.Kind == Deleted && e.Base.Type != "" && e.Base.Type != Directory }
	if !slices.ContainsFunc(s.Entries, deletesFile) {
		for _, e := range s.orphans {
			e.Stale = true
		}
	}
	slices.SortFunc(s.Entries, func(a, b *Entry) int { return strings.Compare(a.path(), b.path()) })
	return nil
}

func (s *sealer) modesPath() string { return filepath.Join(string(s.dir), "modes.json") }

// readModes takes over from a sealing that was killed.
func (s *sealer) readModes() {
	text, _ := os.ReadFile(s.modesPath()) // There is seldom such a file.
	for line := range strings.Lines(string(text)) {
		var was savedMode
		if json.Unmarshal([]byte(line), &was) == nil {
			s.modes[was.Inode] = was.Mode
		}
	}
}

// makeReadable makes a file in a layer readable, and returns the mode that the run gave it.
func (s *sealer) makeReadable(upper string, stat *unix.Stat_t) (uint32, error) {
	mode, known := s.modes[stat.Ino]
	if !known {
		mode = stat.Mode & 0o7777
	}
	var needed uint32
	switch typeOf(stat) {
	case File:
		needed = 0o400
	case Directory:
		needed = 0o700
	default:
	}
	if stat.Mode&needed == needed {
		return mode, nil
	}
	if err := s.saveMode(savedMode{Inode: stat.Ino, Mode: mode}); err != nil {
		return 0, err
	}
	return mode, unix.Chmod(upper, mode|needed)
}

func (s *sealer) saveMode(saved savedMode) error {
	s.modes[saved.Inode] = saved.Mode
	file, err := os.OpenFile(s.modesPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(saved), file.Close())
}

// isRecent reports whether a file has changed since the run began.
func (s *Set) isRecent(stat *unix.Stat_t) bool { return stat.Ctim.Nano() > s.Began.UnixNano() }

func (s *sealer) add(path string, kind Kind, now node, host *unix.Stat_t) *Entry {
	e := &Entry{Path: rawtext.String(path), Kind: kind, Now: now}
	e.Now.Stamp = ""
	if host != nil {
		e.Base = nodeOf(host)
		e.Base.Digest = indexDigest(path, path)
		// A directory's time also moves when its entries change, and those are checked one by one.
		// It counts only for a new mode, which may be the host's doing.
		e.Stale = s.isRecent(host) && (e.Base.Type != Directory || kind == Mode)
	}
	s.Entries = append(s.Entries, e)
	return e
}

// visit compares the file upper, in a layer, with path on the host. onHost says that the host has a
// directory above path, and hiding that the run has replaced that directory.
func (s *sealer) visit(path, upper string, onHost, hiding bool) (err error) {
	var host *unix.Stat_t
	if onHost {
		if host, err = lstat(path); err != nil && !hostfs.IsAbsent(err) {
			return err
		}
	}
	stat, err := lstat(upper)
	if hostfs.IsAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	now := nodeOf(stat)
	// That is the overlay's mark of a deletion, or a socket that nobody listens on.
	if now.Type == Other {
		return s.deleted(path, host)
	}
	// A single file was copied at the start, and is unchanged if its copy is.
	if s.rootOf(path) == path && now.Type == File && !s.isRecent(stat) {
		return nil
	}
	if now.Mode, err = s.makeReadable(upper, stat); err != nil {
		return err
	}
	kind := kindOf(path, upper, host, now)
	if now.Type == Directory {
		return s.visitDir(s.add(path, kind, now, host), upper, hiding)
	}
	if kind == unchanged {
		return nil
	}
	e := s.add(path, kind, now, host)
	if host == nil && !hiding && hasAttribute(upper, originAttribute) {
		if parent, err := lstat(paths.Parent(path)); err != nil || s.isRecent(parent) {
			s.orphans = append(s.orphans, e)
		}
	}
	return s.deletedBeneath(e, nil)
}

func kindOf(path, upper string, host *unix.Stat_t, now node) Kind {
	switch {
	case host == nil:
		return Added
	case !sameContent(path, upper, nodeOf(host), now):
		return Changed
	case nodeOf(host).Mode != now.Mode:
		return Mode
	default:
		return unchanged
	}
}

func hasAttribute(path, name string) bool {
	_, err := unix.Lgetxattr(path, name, nil)
	return err == nil
}

func isOpaque(dir string) bool {
	value := make([]byte, 1)
	n, err := unix.Lgetxattr(dir, opaqueAttribute, value)
	return err == nil && n == 1 && value[0] == 'y'
}

func (s *sealer) visitDir(e *Entry, upper string, hiding bool) error {
	children, err := os.ReadDir(upper)
	if err != nil {
		return err
	}
	countBefore := len(s.Entries)
	present := map[string]bool{}
	hiding = hiding || isOpaque(upper)
	for _, child := range children {
		present[child.Name()] = true
		path := filepath.Join(e.path(), child.Name())
		if err := s.visit(path, filepath.Join(upper, child.Name()), e.Base.Type == Directory, hiding); err != nil {
			return err
		}
	}
	if hiding {
		err = s.deletedBeneath(e, present)
	}
	if e.Kind == unchanged && len(s.Entries) == countBefore {
		s.Entries = s.Entries[:countBefore-1] // The directory leads to no change.
	}
	return err
}

func (s *sealer) deleted(path string, host *unix.Stat_t) error {
	if host == nil {
		return nil
	}
	return s.deletedBeneath(s.add(path, Deleted, node{}, host), nil)
}

// deletedBeneath lists what the host has in e, if that was a directory, but for the names that stay.
func (s *sealer) deletedBeneath(e *Entry, staying map[string]bool) error {
	if e.Base.Type != Directory {
		return nil
	}
	children, err := os.ReadDir(e.path())
	// The run changed its mode in order to empty it. What it holds is unknown, so it will be a conflict.
	if errors.Is(err, os.ErrPermission) {
		e.Stale = true
		return nil
	}
	if err != nil {
		return err
	}
	for _, child := range children {
		if staying[child.Name()] {
			continue
		}
		path := filepath.Join(e.path(), child.Name())
		host, _ := lstat(path) // What cannot be reached stays unknown, and makes the directory a conflict.
		if err := s.deleted(path, host); err != nil {
			return err
		}
	}
	return nil
}

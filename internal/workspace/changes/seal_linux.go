package changes

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitedit"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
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
	// trees holds the roots as the run began, once they are read.
	trees map[string]*tree.Node
	// lost holds the files that the host removed, and that the run deleted or moved.
	lost map[fileVersion]bool
	// linked holds the entries whose files on the host have other hard links.
	linked []*Entry
}

// seal lists the changes. It looks only where the run wrote, and beneath what the run deleted.
func (s *Set) seal() error {
	// The keeper of a run that crashed has left its flags in git's index.
	gitedit.Sweep(s.dir.Dir())
	lister := sealer{Set: s, modes: map[uint64]uint32{}, trees: map[string]*tree.Node{}, lost: map[fileVersion]bool{}}
	if err := lister.listEntries(); err != nil {
		return err
	}
	s.Sealed, s.Configs = true, nil
	if len(s.Changes()) == 0 {
		return s.remove()
	}
	written := []string{filepath.Dir(string(s.dir))}
	for _, e := range s.Entries {
		written = append(written, s.content(e.path()))
	}
	// The record is saved even if the content could not be flushed.
	if err := errors.Join(apply.Flush(written), s.save(true)); err != nil {
		return err
	}
	for _, root := range rawtext.Convert[string](s.Roots) {
		_ = os.Remove(s.beforePath(root)) // If this fails, the file goes with the set.
	}
	return nil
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
	s.markRevived()
	s.findLinks()
	slices.SortFunc(s.Entries, func(a, b *Entry) int { return strings.Compare(a.path(), b.path()) })
	s.screenConfigs()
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
func (s *sealer) makeReadable(upper string, file *tree.Node) (uint32, error) {
	mode, known := s.modes[file.Inode]
	if !known {
		mode = file.Mode
	}
	var needed uint32
	switch file.Type {
	case tree.File:
		needed = 0o400
	case tree.Directory:
		needed = 0o700
	default:
	}
	if file.Mode&needed == needed {
		return mode, nil
	}
	if err := s.saveMode(savedMode{Inode: file.Inode, Mode: mode}); err != nil {
		return 0, err
	}
	return mode, shortened(upper, func(short string) error { return unix.Chmod(short, mode|needed) })
}

func (s *sealer) saveMode(saved savedMode) error {
	s.modes[saved.Inode] = saved.Mode
	file, err := os.OpenFile(s.modesPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(saved), file.Close())
}

// add lists a path. now is what the run left there, and host what the host has. Either may be nil.
func (s *sealer) add(path string, kind Kind, now, host *tree.Node) *Entry {
	e := &Entry{Path: rawtext.String(path), Kind: kind, Now: nodeOf(now), Base: nodeOf(host)}
	e.Now.Stamp = ""
	if host != nil {
		e.Base.Digest = indexDigest(path, path)
	}
	e.Stale = kind != unchanged && s.isStale(e, host)
	if partsLinks(e, host) {
		s.linked = append(s.linked, e)
	}
	s.Entries = append(s.Entries, e)
	return e
}

// visit compares the file upper, in a layer, with path on the host. mayExist says that the host may have a
// directory above path, and hiding that the run has replaced that directory.
func (s *sealer) visit(path, upper string, mayExist, hiding bool) (err error) {
	var host *tree.Node
	if mayExist {
		if host, err = onHost(path); err != nil {
			return err
		}
	}
	now, err := lstat(upper)
	if hostfs.IsAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	// That is the overlay's mark of a deletion, or a socket that nobody listens on.
	if now.Type == tree.Other {
		return s.deleted(path, host)
	}
	// A single file was copied at the start, and is unchanged if its copy is.
	if s.rootOf(path) == path && now.Type == tree.File && !s.isRecent(now) {
		return nil
	}
	if now.Mode, err = s.makeReadable(upper, now); err != nil {
		return err
	}
	kind := kindOf(path, upper, host, now)
	if now.Type == tree.Directory {
		return s.visitDir(s.add(path, kind, now, host), host, upper, hiding)
	}
	if kind == unchanged {
		return nil
	}
	return s.deletedBeneath(s.add(path, kind, now, host), nil)
}

func kindOf(path, upper string, host, now *tree.Node) Kind {
	switch {
	case host == nil:
		return Added
	case !sameContent(path, upper, host, now):
		return Changed
	case host.Mode != now.Mode:
		return Mode
	default:
		return unchanged
	}
}

// isCopiedUp reports whether a file in a layer began as the host's. The overlay marks none that had hard links.
func isCopiedUp(upper string) bool {
	_, found := attribute(upper, originAttribute)
	return found
}

func isOpaque(dir string) bool {
	value, _ := attribute(dir, opaqueAttribute)
	return value == "y"
}

func (s *sealer) visitDir(e *Entry, host *tree.Node, upper string, hiding bool) error {
	names, err := listNames(upper)
	if err != nil {
		return err
	}
	countBefore := len(s.Entries)
	present := map[string]bool{}
	hiding = hiding || isOpaque(upper)
	mayExist := host.Is(tree.Directory) || host == unreachable
	for _, name := range names {
		present[name] = true
		if err := s.visit(tree.Join(e.path(), name), tree.Join(upper, name), mayExist, hiding); err != nil {
			return err
		}
	}
	if hiding {
		err = s.deletedBeneath(e, present)
	}
	if len(s.Entries) == countBefore && (e.Kind == unchanged || !hiding && s.isLeftAsItWas(e, host)) {
		s.Entries = s.Entries[:countBefore-1] // The directory leads to no change.
	}
	return err
}

// isLeftAsItWas reports whether e is a directory that only the host has removed or replaced.
func (s *sealer) isLeftAsItWas(e *Entry, host *tree.Node) bool {
	was, _ := s.before(e.path())
	return !host.Is(tree.Directory) && was.Is(tree.Directory) && was.Mode == e.Now.Mode
}

func (s *sealer) deleted(path string, host *tree.Node) error {
	if host == nil {
		s.noteLost(path)
		return nil
	}
	return s.deletedBeneath(s.add(path, Deleted, nil, host), nil)
}

// deletedBeneath lists what the host has in e, if that was a directory, but for the names that stay.
func (s *sealer) deletedBeneath(e *Entry, staying map[string]bool) error {
	if e.Base.Type != tree.Directory {
		return nil
	}
	names, err := listNames(e.path())
	// The run changed its mode in order to empty it. What it holds is unknown, so it will be a conflict.
	if errors.Is(err, os.ErrPermission) {
		e.Stale = true
		return nil
	}
	if err != nil {
		return err
	}
	// What the host has removed from it meanwhile is lost.
	if was, _ := s.before(e.path()); was != nil {
		for _, child := range was.Children {
			names = append(names, child.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if staying[name] {
			continue
		}
		path := tree.Join(e.path(), name)
		host, err := onHost(path)
		if err != nil {
			return err
		}
		if err := s.deleted(path, host); err != nil {
			return err
		}
	}
	return nil
}

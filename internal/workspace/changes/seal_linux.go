package changes

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

const (
	overlayAttributes = "user.overlay."
	// opaqueAttribute marks a directory that hides the host's, and originAttribute a file that was copied from there.
	opaqueAttribute = overlayAttributes + "opaque"
	originAttribute = overlayAttributes + "origin"
)

// A trueMode is a line of modes.json.
type trueMode struct {
	Inode uint64 `json:"inode"`
	Mode  uint32 `json:"mode"`
}

// A sealer compares the layers with the host.
type sealer struct {
	*Set
	// modes holds the true modes of the files that were opened up.
	modes map[uint64]uint32
	// orphans are copies of files that the host may have removed since.
	orphans []*Entry
}

// seal lists the changes. It looks only where the run wrote, and beneath what that deleted.
func (s *Set) seal() error {
	z := &sealer{Set: s, modes: map[uint64]uint32{}}
	z.readModes()
	s.Entries = nil
	for _, root := range rawtext.Convert[string](s.Roots) {
		if err := errors.Join(z.visit(root, s.dir.Upper(root), true, false), state.RemoveAll(filepath.Join(s.dir.Layer(root), "work"))); err != nil {
			return err
		}
	}
	// A file that the run renamed looks the same as an orphan.
	if !slices.ContainsFunc(s.Entries, func(e *Entry) bool { return e.Base.Type != "" && e.Base.Type != Directory && e.Kind == Deleted }) {
		for _, e := range z.orphans {
			e.Stale = true
		}
	}
	slices.SortFunc(s.Entries, func(a, b *Entry) int { return strings.Compare(a.path(), b.path()) })
	if s.Sealed = true; len(s.Changes()) == 0 {
		return s.remove()
	}
	written := []string{filepath.Dir(string(s.dir))}
	for _, e := range s.Entries {
		written = append(written, s.content(e.path()))
	}
	return cmp.Or(flush(written), s.save(true))
}

func (z *sealer) modesPath() string { return filepath.Join(string(z.dir), "modes.json") }

// readModes takes over from a sealing that was killed.
func (z *sealer) readModes() {
	text, _ := os.ReadFile(z.modesPath()) // there is seldom one
	for line := range strings.Lines(string(text)) {
		var was trueMode
		if json.Unmarshal([]byte(line), &was) == nil {
			z.modes[was.Inode] = was.Mode
		}
	}
}

// openUp makes the run's file readable, and returns its true mode.
func (z *sealer) openUp(own string, stat *unix.Stat_t) (mode uint32, err error) {
	// By inode, since a file may have several names.
	key := stat.Ino
	mode, known := z.modes[key]
	if !known {
		mode = stat.Mode & 0o7777
	}
	needed := map[Type]uint32{File: 0o400, Directory: 0o700}[typeOf(stat)]
	if stat.Mode&needed == needed {
		return mode, nil
	}
	line, _ := json.Marshal(trueMode{key, mode}) // it is plain data
	log, err := os.OpenFile(z.modesPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	_, err = log.Write(append(line, '\n'))
	if z.modes[key], err = mode, errors.Join(err, log.Close()); err != nil {
		return 0, err
	}
	return mode, unix.Chmod(own, mode|needed)
}

func (s *Set) isRecent(stat *unix.Stat_t) bool {
	return stat != nil && stat.Ctim.Nano() > s.Began.UnixNano()
}

func (z *sealer) add(path string, kind Kind, now node, host *unix.Stat_t) *Entry {
	e := &Entry{Path: rawtext.String(path), Kind: kind, Now: now}
	if e.Now.Stamp = ""; host != nil {
		e.Base = nodeOf(host)
		e.Base.Digest = indexDigest(path, path)
		// A directory's time moves with its entries, and those speak for themselves. Its mode may be the host's doing.
		e.Stale = z.isRecent(host) && (e.Base.Type != Directory || kind == Mode)
	}
	z.Entries = append(z.Entries, e)
	return e
}

// visit looks at the run's file own. onHost says that the host has a directory above path,
// and hiding that the run has replaced that directory.
func (z *sealer) visit(path, own string, onHost, hiding bool) (err error) {
	var host *unix.Stat_t
	if onHost {
		if host, err = lstat(path); err != nil {
			return err
		}
	}
	stat, err := lstat(own)
	if err != nil || stat == nil {
		return err
	}
	now := nodeOf(stat)
	// That is the overlay's mark of a deletion, or a socket that nobody listens on.
	if now.Type == Other {
		return z.deleted(path, host)
	}
	// A single file was copied at the start, and is unchanged if its copy is.
	if z.rootOf(path) == path && now.Type == File && !z.isRecent(stat) {
		return nil
	}
	if now.Mode, err = z.openUp(own, stat); err != nil {
		return err
	}
	kind := kindOf(path, own, host, now)
	if now.Type == Directory {
		return z.visitFolder(z.add(path, kind, now, host), own, hiding)
	}
	if kind == onTheWay {
		return nil
	}
	e := z.add(path, kind, now, host)
	if parent, _ := lstat(paths.Parent(path)); host == nil && hasAttribute(own, originAttribute) && !hiding && (parent == nil || z.isRecent(parent)) {
		z.orphans = append(z.orphans, e)
	}
	return z.deletedBeneath(e, nil)
}

func kindOf(path, own string, host *unix.Stat_t, now node) Kind {
	switch {
	case host == nil:
		return Added
	case !sameContent(path, own, nodeOf(host), now):
		return Changed
	case nodeOf(host).Mode != now.Mode:
		return Mode
	default:
		return onTheWay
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

func (z *sealer) visitFolder(e *Entry, own string, hiding bool) error {
	children, err := os.ReadDir(own)
	if err != nil {
		return err
	}
	at, present := len(z.Entries), map[string]bool{}
	hiding = hiding || isOpaque(own)
	for _, child := range children {
		present[child.Name()] = true
		if err := z.visit(filepath.Join(e.path(), child.Name()), filepath.Join(own, child.Name()), e.Base.Type == Directory, hiding); err != nil {
			return err
		}
	}
	if hiding {
		err = z.deletedBeneath(e, present)
	}
	if e.Kind == onTheWay && len(z.Entries) == at {
		z.Entries = z.Entries[:at-1] // it leads to no change
	}
	return err
}

func (z *sealer) deleted(path string, host *unix.Stat_t) error {
	if host == nil {
		return nil
	}
	return z.deletedBeneath(z.add(path, Deleted, node{}, host), nil)
}

// deletedBeneath lists what the host has in e, if that was a directory, but for the names that stay.
func (z *sealer) deletedBeneath(e *Entry, staying map[string]bool) error {
	if e.Base.Type != Directory {
		return nil
	}
	children, err := os.ReadDir(e.path())
	// The run opened it up to empty it. What it holds is unknown, so it will be a conflict.
	if errors.Is(err, os.ErrPermission) {
		e.Stale = true
		return nil
	}
	for _, child := range children {
		path := filepath.Join(e.path(), child.Name())
		if host, _ := lstat(path); !staying[child.Name()] { // likewise
			err = cmp.Or(err, z.deleted(path, host))
		}
	}
	return err
}

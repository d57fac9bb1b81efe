package changes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A run's roots are scanned before it begins. The sealer compares those trees with the host, to
// know what the host has changed meanwhile.

func scanRoots(p *plan.Plan) (map[string]*tree.Node, error) {
	scanner := tree.Scanner{}
	trees := map[string]*tree.Node{}
	for _, rule := range p.Reviewed {
		if paths.Within(string(p.State), rule.Path) {
			scanner.Skip = map[string]bool{string(p.State): true}
		}
		top, err := scanner.Scan(context.Background(), rule.Path, nil)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", rule.Path, err)
		}
		trees[rule.Path] = top
	}
	return trees, nil
}

func (s *Set) beforePath(root string) string { return filepath.Join(s.dir.Layer(root), "before") }

func (s *Set) saveBefore(root string, top *tree.Node) error {
	return os.WriteFile(s.beforePath(root), tree.Encode(nil, top), 0o600)
}

// treeBefore returns the tree of a root as the run began, or nil if the set lacks it or it is damaged.
func (s *sealer) treeBefore(root string) *tree.Node {
	top, isRead := s.trees[root]
	if !isRead {
		data, _ := os.ReadFile(s.beforePath(root))
		top, _ = tree.Decode(data)
		s.trees[root] = top
	}
	return top
}

// before returns what the host had at path as the run began, if that is known.
func (s *sealer) before(path string) (was *tree.Node, known bool) {
	root := s.rootOf(path)
	was = s.treeBefore(root)
	if was == nil {
		return nil, false
	}
	for name := range strings.FieldsFuncSeq(path[len(root):], func(r rune) bool { return r == '/' }) {
		if was != nil && was.Closed {
			return nil, false
		}
		was = was.Child(name)
	}
	return was, true
}

// isStale reports whether the host has made, changed, moved or removed e's file since the run began.
func (s *sealer) isStale(e *Entry, host *tree.Node) bool {
	was, known := s.before(e.path())
	switch {
	case host == unreachable:
		return true
	case !known:
		return s.seemsStale(e, host)
	case was == nil || host == nil:
		return was != host
	case was.Type != host.Type || was.Mode != host.Mode:
		return true
	case host.Type == tree.Directory:
		// Its entries are checked one by one. Some file systems give an unchanged directory a new inode number.
		return was.Inode != host.Inode && was.Changed != host.Changed
	default:
		// The device's number may be another after a reboot.
		return was.Inode != host.Inode || was.Size != host.Size || was.Modified != host.Modified ||
			was.Changed != host.Changed
	}
}

// seemsStale is isStale where only the host's times can tell.
func (s *sealer) seemsStale(e *Entry, host *tree.Node) bool {
	if host != nil {
		return s.isRecent(host)
	}
	// Any new file may be one that the host has removed. A set that was never scanned leaves that to markRevived.
	return s.Scanned && s.hasRecentParent(e.path())
}

// hasRecentParent looks at the innermost directory above path that the host has.
func (s *Set) hasRecentParent(path string) bool {
	for dir := range pathAndParents(paths.Parent(path)) {
		if parent, err := lstat(dir); err == nil {
			return s.isRecent(parent)
		}
	}
	return true
}

// A fileVersion stays the same when its file is moved, also by copying.
type fileVersion struct{ size, modified int64 }

// noteLost records the files at and beneath path that are gone both from the host and from the run's view.
func (s *sealer) noteLost(path string) {
	was, _ := s.before(path)
	was.Walk(path, func(_ string, n *tree.Node) {
		if n.Type == tree.File {
			s.lost[fileVersion{size: n.Size, modified: n.Modified}] = true
		}
	})
}

// markRevived makes a conflict of each added file that may be one of the host's, which the host has removed since.
func (s *sealer) markRevived() {
	// A file that the run has moved away leaves a deletion, or a new file.
	mayHaveMoved := slices.ContainsFunc(s.Entries, func(e *Entry) bool {
		return e.Base.Type == tree.File && !isCopiedUp(s.content(e.path()))
	})
	if mayHaveMoved && len(s.lost) == 0 {
		return
	}
	for _, e := range s.Entries {
		if e.Kind != Added || e.Now.Type != tree.File || e.Stale {
			continue
		}
		upper := s.content(e.path())
		if isCopiedUp(upper) {
			e.Stale = len(s.lost) > 0 || s.hasRecentParent(e.path())
		} else if len(s.lost) > 0 {
			file, err := lstat(upper)
			e.Stale = err != nil || s.lost[fileVersion{size: file.Size, modified: file.Modified}]
		}
	}
}

// maxLinks bounds the other names that an entry keeps.
const maxLinks = 10

type fileID struct{ device, inode uint64 }

// findLinks fills in the Links of the linked entries.
func (s *sealer) findLinks() {
	if len(s.linked) == 0 {
		return
	}
	names := map[fileID][]rawtext.String{}
	for _, root := range rawtext.Convert[string](s.Roots) {
		s.treeBefore(root).Walk(root, func(path string, n *tree.Node) {
			id := fileID{device: n.Device, inode: n.Inode}
			if n.Type == tree.File && n.Links > 1 && len(names[id]) <= maxLinks && s.rootOf(path) == root {
				names[id] = append(names[id], rawtext.String(path))
			}
		})
	}
	for _, e := range s.linked {
		if was, _ := s.before(e.path()); was != nil {
			all := slices.Clone(names[fileID{device: was.Device, inode: was.Inode}])
			e.Links = slices.DeleteFunc(all, func(name rawtext.String) bool { return name == e.Path })
		}
	}
}

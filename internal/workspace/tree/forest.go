package tree

import (
	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A Forest holds trees by their real paths. That of a missing path is nil. Where two show a path, the inner counts.
type Forest map[string]*Node

// Find returns the Node at a path, or nil, and whether the scans would show a file there.
func (f Forest) Find(path string) (n *Node, isKnown bool) {
	if top, isRoot := f[path]; isRoot {
		return top, true
	}
	if paths.IsRoot(path) {
		return nil, false
	}
	parent := paths.Parent(path)
	dir, isKnown := f.Find(parent)
	if !isKnown || dir.IsOpaque() {
		return nil, false
	}
	return dir.Child(path[len(Join(parent, "")):]), true
}

// At is Find for a caller that takes what is not known for missing.
func (f Forest) At(path string) *Node {
	n, _ := f.Find(path)
	return n
}

// IsOpaque reports whether n is a directory whose entries are not known.
func (n *Node) IsOpaque() bool { return n != nil && !n.isComplete() }

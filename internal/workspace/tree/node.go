// Package tree describes the files beneath a path, and finds what differs between two such descriptions.
// A sandboxed command may be at work in there, so nothing in this package follows a symbolic link.
package tree

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// Type says what is at a path.
type Type string

// The types.
const (
	File      Type = "file"
	Directory Type = "dir"
	Link      Type = "symlink"
	Pipe      Type = "fifo"
	// Other is a socket or a device, which can be deleted but not made.
	Other Type = "other"
)

// A Hash is the SHA-256 of a file's content.
type Hash [32]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// IsZero reports whether the content is not known.
func (h Hash) IsZero() bool { return h == Hash{} }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("a hash has another length")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A Node describes one file of any Type. A nil Node is no file. Trees share their unchanged Nodes.
type Node struct {
	Name string `json:"-"`
	Type Type   `json:"type"`
	// Mode has the twelve bits of chmod(2).
	Mode uint32 `json:"mode"`
	UID  uint32 `json:"uid,omitempty"`
	GID  uint32 `json:"gid,omitempty"`
	Stamp
	// Hash is for whoever reads a File to fill in. Target is a Link's.
	Hash   Hash           `json:"hash,omitzero"`
	Target rawtext.String `json:"target,omitempty"`
	// LeftOut marks a Directory whose entries were not wanted, and Closed one that could not be listed.
	LeftOut bool `json:"left_out,omitempty"`
	Closed  bool `json:"closed,omitempty"`
	// Racy says that the file could change again and keep its Stamp, so that the next scan must not trust that.
	Racy bool `json:"-"`
	// MadeInside marks a file whose content a sandboxed command wrote.
	MadeInside bool `json:"-"`
	// Children are sorted by name.
	Children []*Node `json:"-"`
}

// A Stamp changes whenever its file does. Times are in nanoseconds since 1970.
type Stamp struct {
	Size     int64  `json:"size,omitempty"`
	Modified int64  `json:"modified,omitempty"`
	Changed  int64  `json:"changed,omitempty"`
	Device   uint64 `json:"-"`
	Inode    uint64 `json:"inode,omitempty"`
	Links    uint64 `json:"-"`
}

// NodeOf describes a file, but for a Link's target.
func NodeOf(info fs.FileInfo) Node {
	n := Node{Name: info.Name(), Type: typeOf(info.Mode()), Mode: uint32(info.Mode().Perm())}
	for bit, flag := range specialBits {
		if info.Mode()&flag != 0 {
			n.Mode |= 0o1000 << bit
		}
	}
	n.Size = info.Size()
	n.Modified = info.ModTime().UnixNano()
	n.addSystemInfo(info)
	return n
}

// specialBits are chmod's 0o1000, 0o2000 and 0o4000.
var specialBits = [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

// FileMode turns a Node's Mode into that of package os.
func FileMode(mode uint32) fs.FileMode {
	converted := fs.FileMode(mode).Perm()
	for bit, flag := range specialBits {
		if mode&(0o1000<<bit) != 0 {
			converted |= flag
		}
	}
	return converted
}

func typeOf(mode fs.FileMode) Type {
	switch mode.Type() {
	case 0:
		return File
	case fs.ModeDir:
		return Directory
	case fs.ModeSymlink:
		return Link
	case fs.ModeNamedPipe:
		return Pipe
	default:
		return Other
	}
}

// Is reports whether there is a file, and of this type.
func (n *Node) Is(t Type) bool { return n != nil && n.Type == t }

// Child returns a directory's entry, or nil.
func (n *Node) Child(name string) *Node {
	if n == nil {
		return nil
	}
	byName := func(child *Node, name string) int { return strings.Compare(child.Name, name) }
	if i, found := slices.BinarySearchFunc(n.Children, name, byName); found {
		return n.Children[i]
	}
	return nil
}

// Find returns the Node at a relative path, or nil. The empty path is n's own.
func (n *Node) Find(relative string) *Node {
	for name := range strings.FieldsFuncSeq(relative, func(r rune) bool { return r == filepath.Separator }) {
		n = n.Child(name)
	}
	return n
}

// Walk calls visit for n, which is at path, and for all beneath it. A directory comes before its entries.
func (n *Node) Walk(path string, visit func(path string, n *Node)) {
	if n == nil {
		return
	}
	visit(path, n)
	for _, child := range n.Children {
		child.Walk(Join(path, child.Name), visit)
	}
}

// Join is filepath.Join for a clean directory and one name.
func Join(dir, name string) string {
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + name
}

// Same reports whether two files have the same type, mode and content. It does not compare directories' entries.
// Without both hashes it goes by the stamps.
func Same(a, b *Node) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Type != b.Type, a.Type != Link && a.Mode != b.Mode:
		return false
	case a.Type != File:
		return a.Target == b.Target
	case !a.Hash.IsZero() && !b.Hash.IsZero():
		return a.Hash == b.Hash
	default:
		return a.Size == b.Size && a.Modified == b.Modified && a.Inode == b.Inode
	}
}

// A Change is a path whose file is not the Same in two trees.
type Change struct {
	Path   rawtext.String `json:"path"`
	Before *Node          `json:"before,omitempty"`
	After  *Node          `json:"after,omitempty"`
}

// Diff lists the changes at and beneath path, each directory before its entries.
func Diff(path string, before, after *Node) (changes []Change) {
	var compare func(path string, before, after *Node)
	compare = func(path string, before, after *Node) {
		if !Same(before, after) {
			changes = append(changes, Change{Path: rawtext.String(path), Before: before, After: after})
		}
		// Nothing is known of what such a directory had.
		if before != nil && (before.LeftOut || before.Closed) {
			return
		}
		for old, now := range Pairs(before, after) {
			if old != now {
				compare(Join(path, firstOf(old, now).Name), old, now)
			}
		}
	}
	if before != after {
		compare(path, before, after)
	}
	return changes
}

func firstOf(a, b *Node) *Node {
	if a != nil {
		return a
	}
	return b
}

// Pairs yields the entries of two directories that have the same name, with nil where one lacks it.
func Pairs(a, b *Node) func(yield func(a, b *Node) bool) {
	var left, right []*Node
	if a != nil {
		left = a.Children
	}
	if b != nil {
		right = b.Children
	}
	return func(yield func(a, b *Node) bool) {
		for len(left) > 0 || len(right) > 0 {
			var first, second *Node
			if len(left) > 0 && (len(right) == 0 || left[0].Name <= right[0].Name) {
				first = left[0]
			}
			if len(right) > 0 && (len(left) == 0 || right[0].Name <= left[0].Name) {
				second = right[0]
			}
			if first != nil {
				left = left[1:]
			}
			if second != nil {
				right = right[1:]
			}
			if !yield(first, second) {
				return
			}
		}
	}
}

package hold

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// These kinds of a memory's files are empty, and say all by their names.
const (
	// heldMarks name what a run wrote at a path that counts.
	heldMarks = "marks"
	// writtenMarks name the other blobs that a run wrote. They are many, and must not push the first kind out.
	writtenMarks = "written"
	// reverts name the changes that would take back one which git has made.
	reverts = "reverts"
)

// A scope names the repositories around a path. A blob is marked only for those, since another project may well
// have the same content from its own authors.
type scope []string

// scopeOf names each git directory twice: its path outlasts a restored backup, and its inode a rename.
func scopeOf(path string) (s scope) {
	for dir := range above(path) {
		gitDir := gitrepo.Open(dir).CommonDir
		if gitDir == "" || paths.IsRoot(dir) {
			continue
		}
		s = append(s, gitDir)
		if n := onHost(gitDir); n != nil {
			s = append(s, fmt.Sprint("inode ", n.Inode))
		}
	}
	return s
}

// marksOf returns the names under which blobs are marked in s.
func (s scope) marksOf(ids ...string) (names []string) {
	for _, repository := range s {
		for _, id := range ids {
			names = append(names, id+"-"+state.Key(repository))
		}
	}
	return names
}

func (m memory) markBlobs(kind string, s scope, ids ...string) {
	for _, name := range s.marksOf(ids...) {
		m.put(kind, name, nil)
	}
}

func (m memory) isBlobMarked(s scope, id string) bool {
	isMarked := func(name string) bool { return m.has(heldMarks, name) || m.has(writtenMarks, name) }
	return slices.ContainsFunc(s.marksOf(id), isMarked)
}

// versionMark names one content at one path.
func versionMark(path string, n *tree.Node, hash tree.Hash) string {
	return state.Key(path + "\x00" + string(n.Target) + hash.String())
}

// hashOf returns what a scan has for a file or a link with that content.
func hashOf(n *tree.Node, content []byte) tree.Hash {
	if n.Type != tree.File {
		return tree.Hash{}
	}
	return sha256.Sum256(content)
}

// markHeld marks no blob if only a mode is held, since that content is the user's.
func (in *inspection) markHeld(c Change) {
	content, isRead := c.readAfter()
	if !isRead {
		return
	}
	in.memory.put(heldMarks, versionMark(c.Path, c.After, hashOf(c.After, content)), nil)
	if found := in.checkoutAround(paths.Parent(c.Path)); found != nil && !c.keepsContent() {
		in.memory.markBlobs(heldMarks, scopeOf(c.Path), blobIDs(content, found.isSHA256)...)
	}
}

// unmark is for content that the user has, or has accepted, at a path.
func (m memory) unmark(path string, n *tree.Node, open func() (*os.File, error)) {
	content, isRead := read(n, open)
	if m == "" || !isRead {
		return
	}
	os.RemoveAll(m.path(heldMarks, versionMark(path, n, hashOf(n, content))))
	for _, name := range scopeOf(path).marksOf(slices.Concat(blobIDs(content, false), blobIDs(content, true))...) {
		os.RemoveAll(m.path(heldMarks, name))
		os.RemoveAll(m.path(writtenMarks, name))
	}
}

// fingerprint tells a change from every other by its path, its contents and what is executable. It is "" if a
// side cannot be read.
func (c Change) fingerprint() string {
	before, wasRead := c.readBefore()
	after, isRead := c.readAfter()
	if c.Before != nil && !wasRead || c.After != nil && !isRead {
		return ""
	}
	describe := func(n *tree.Node, content []byte) string {
		return fmt.Sprint(n == nil, n.Is(tree.Link), isExecutable(n), sha256.Sum256(content))
	}
	return tree.Hash(sha256.Sum256([]byte(describe(c.Before, before) + describe(c.After, after) + c.Path))).String()
}

// allowRevert lets a later run bring back the user's file that c has taken away, as git stash pop does.
func (m memory) allowRevert(c Change) {
	back := Change{Path: c.Path, Before: c.After, OpenBefore: c.OpenAfter, After: c.Before, OpenAfter: c.OpenBefore}
	if name := back.fingerprint(); c.Before != nil && name != "" {
		m.put(reverts, name, nil)
	}
}

// takeRevert reports whether c is allowed in that way, which it is only once.
func (m memory) takeRevert(c Change) bool {
	name := c.fingerprint()
	return m != "" && name != "" && os.Remove(m.path(reverts, name)) == nil
}

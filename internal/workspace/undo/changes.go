package undo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// Kind says in a word what a change is: added, changed, deleted, or mode.
func Kind(c tree.Change) string {
	if c.Before == nil {
		return "added"
	}
	if c.After == nil {
		return "deleted"
	}
	withOldMode := *c.After
	withOldMode.Mode = c.Before.Mode
	if tree.Same(c.Before, &withOldMode) {
		return "mode"
	}
	return "changed"
}

func (r *Run) count(changes []tree.Change) {
	r.Added, r.Changed, r.Deleted, r.Git, r.Bytes = 0, 0, 0, 0, 0
	for _, c := range changes {
		switch {
		case isInGitDir(string(c.Path)):
			r.Git++
		case c.Before == nil:
			r.Added++
		case c.After == nil:
			r.Deleted++
		default:
			r.Changed++
		}
		if c.Before != nil && !c.Before.Hash.IsZero() {
			r.Bytes += c.Before.Size
		}
		const lineSize = 400
		r.Bytes += lineSize
	}
}

// bareEntries tell a bare repository's own files from the worktrees that people keep beside them.
var bareEntries = []string{"HEAD", "FETCH_HEAD", "packed-refs", "objects", "refs", "logs", "reftable", "worktrees"}

func isInGitDir(path string) bool {
	slashed := filepath.ToSlash(path)
	_, rest, _ := strings.Cut(slashed, ".git/")
	entry, _, _ := strings.Cut(rest, "/")
	return strings.Contains(slashed, "/.git/") || slices.Contains(bareEntries, entry)
}

// worthRecording drops the changes that no command made, or that nobody would want back. It returns none if
// tools have only made their caches.
func (s Store) worthRecording(all []tree.Change, unwritable func(string) bool) []tree.Change {
	changes := slices.DeleteFunc(slices.Clone(all), func(c tree.Change) bool {
		path := string(c.Path)
		return c.Before.Is(tree.Other) || unwritable != nil && unwritable(path) || s.same(path, c.Before, c.After)
	})
	matters := func(c tree.Change) bool {
		return c.Before != nil || !c.After.LeftOut && c.After.Type != tree.Other
	}
	if !slices.ContainsFunc(changes, matters) {
		return nil
	}
	return changes
}

// same is tree.Same, except that it overlooks what `git status` refreshes in an index.
func (s Store) same(path string, a, b *tree.Node) bool {
	if tree.Same(a, b) {
		return true
	}
	isKept := func(n *tree.Node) bool { return n.Is(tree.File) && !n.Hash.IsZero() }
	if filepath.Base(path) != "index" || !isInGitDir(path) || !isKept(a) || !isKept(b) {
		return false
	}
	digest := gitrepo.IndexDigest(s.object(a.Hash))
	return digest != "" && digest == gitrepo.IndexDigest(s.object(b.Hash))
}

// lostWork returns a path at which changes have removed work that git could not bring back, or "". all also has
// those that are not recorded.
func (p *Point) lostWork(changes, all []tree.Change) string {
	w := &workFinder{Point: p, moved: map[tree.Hash]bool{}, checkouts: map[string]*checkout{}}
	rewroteIndex := false
	for _, c := range all {
		rewroteIndex = rewroteIndex || filepath.Base(string(c.Path)) == "index" && isInGitDir(string(c.Path))
		if c.After != nil {
			w.moved[c.After.Hash] = true
		}
	}
	for _, c := range changes {
		path := string(c.Path)
		if isInGitDir(path) || !c.Before.Is(tree.File) || c.Before.Size == 0 || w.moved[c.Before.Hash] {
			continue
		}
		// An edit is no loss, but git's putting back the staged version is.
		isDeleted := !c.After.Is(tree.File)
		if (isDeleted || rewroteIndex && w.isReverted(path, c.After)) && w.isWork(path, c.Before) {
			return path
		}
	}
	return lostHistory(changes)
}

// lostHistory returns the directory of a repository's objects if some were deleted, and either none was
// packed or the stashes went with them.
func lostHistory(changes []tree.Change) string {
	deleted, packed := "", map[string]bool{}
	for _, c := range changes {
		dir, _, isObject := strings.Cut(filepath.ToSlash(string(c.Path)), ".git/objects/")
		if isObject && c.Before == nil && strings.HasSuffix(string(c.Path), ".pack") {
			packed[dir] = true
		}
	}
	for _, c := range changes {
		if dir, isStash := strings.CutSuffix(filepath.ToSlash(string(c.Path)), ".git/logs/refs/stash"); isStash {
			packed[dir] = packed[dir] && c.After != nil
		}
	}
	for _, c := range changes {
		dir, _, isObject := strings.Cut(filepath.ToSlash(string(c.Path)), ".git/objects/")
		if isObject && c.Before.Is(tree.File) && c.After == nil && !packed[dir] {
			deleted = filepath.FromSlash(dir + ".git/objects")
		}
	}
	return deleted
}

// A workFinder asks whether git has the content of files.
type workFinder struct {
	*Point
	// moved holds the content that the run has put somewhere.
	moved map[tree.Hash]bool
	// checkouts holds, by directory, the one around it, or nil.
	checkouts map[string]*checkout
}

// A checkout is one whose repository the run has left in place.
type checkout struct {
	gitrepo.Checkout
	isSHA256 bool
	// staged holds, by name, the blobs that the index had before the run, and blobs just their ids.
	staged map[string]string
	blobs  map[string]bool
}

func (w *workFinder) checkoutAround(dir string) *checkout {
	found, isKnown := w.checkouts[dir]
	if isKnown || paths.IsRoot(dir) {
		return found
	}
	if repository := gitrepo.Open(dir); repository.CommonDir != "" {
		found = w.readCheckout(repository)
	} else {
		found = w.checkoutAround(paths.Parent(dir))
	}
	w.checkouts[dir] = found
	return found
}

func (w *workFinder) readCheckout(repository gitrepo.Checkout) *checkout {
	c := &checkout{Checkout: repository, isSHA256: repository.UsesSHA256(), staged: map[string]string{}}
	c.blobs = map[string]bool{}
	read := func(name string) ([]byte, error) {
		return w.log.read(w.before.find(w.run.Scope, filepath.Join(c.GitDir, name)))
	}
	data, _ := read("index") // Without one, nothing was staged.
	if index, err := gitrepo.ParseIndex(data, c.isSHA256, read); err == nil {
		for _, entry := range index.Entries {
			c.staged[filepath.Join(c.Top, entry.Name)] = entry.ID()
			c.blobs[entry.ID()] = true
		}
	}
	return c
}

func (w *workFinder) blobID(c *checkout, n *tree.Node) string {
	content, err := w.log.read(n)
	if err != nil {
		return "unknown"
	}
	return gitrepo.BlobID(content, c.isSHA256)
}

func (w *workFinder) isReverted(path string, after *tree.Node) bool {
	c := w.checkoutAround(paths.Parent(path))
	return c != nil && c.staged[path] != "" && c.staged[path] == w.blobID(c, after)
}

// isWork reports whether git lacks a file, unless that is a build's output.
func (w *workFinder) isWork(path string, n *tree.Node) bool {
	c := w.checkoutAround(paths.Parent(path))
	if c == nil {
		return true
	}
	if n.MadeInside && c.PlainlyIgnores(path) || filepath.Base(path) == ".git" {
		return false
	}
	id := w.blobID(c, n)
	// `git stash` has written a loose object.
	loose := filepath.Join(c.CommonDir, "objects", id[:2], id[2:])
	// The files of a worktree that was removed are staged under other paths.
	return !c.blobs[id] && w.latest.find(w.run.Scope, loose) == nil
}

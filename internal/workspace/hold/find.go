package hold

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// clockLag is how far a file's times may be behind the clock.
const clockLag = 20 * time.Millisecond

// findChanges fills in found. It scans what the Span's scans do not show, where a change may hide there.
func (in *inspection) findChanges() {
	in.After = maps.Clone(in.After)
	in.scans = maps.Clone(in.After)
	for _, root := range slices.Sorted(maps.Keys(in.Before)) {
		after, isScanned := in.After[root]
		if !isScanned {
			after = in.rescan(root, in.Before[root])
		}
		in.compare(root, in.Before[root], after)
	}
	for _, path := range in.memory.hidden(in.workspace()) {
		if n := in.After.At(path); n != nil && n.Closed {
			in.addRecent(path, in.rescan(path, nil))
		}
	}
	in.searchUncovered()
	// A run that began while another's file lay there has that as its earlier content.
	in.settlements = in.memory.settledSince(in.Began)
	for path := range in.settlements {
		if after, isKnown := in.After.Find(path); isKnown {
			in.add(path, in.Before.At(path), after)
		}
	}
	for followed := map[string]bool{}; len(followed) < len(in.found); {
		for _, path := range slices.Collect(maps.Keys(in.found)) {
			if !followed[path] {
				followed[path] = true
				in.follow(in.found[path])
			}
		}
	}
}

// leaf returns n, unless that is a directory.
func leaf(n *tree.Node) *tree.Node {
	if n.Is(tree.Directory) {
		return nil
	}
	return n
}

func (in *inspection) add(path string, before, after *tree.Node) {
	c := Change{Path: path, Before: leaf(before), After: leaf(after), OnHost: true}
	c.OpenBefore = func() (*os.File, error) { return in.Open(before) }
	c.OpenAfter = func() (*os.File, error) {
		if file, err := in.Open(after); err == nil {
			return file, nil
		}
		return in.openOnHost(path, after)
	}
	in.found[path] = c
}

func (in *inspection) compare(path string, before, after *tree.Node) {
	if before == after {
		return
	}
	wasDir, isDir := before.Is(tree.Directory), after.Is(tree.Directory)
	isSameDir := wasDir && isDir && before.Inode == after.Inode
	if wasDir && !isSameDir {
		in.gone[before.Inode] = path
	}
	if !tree.Same(leaf(before), leaf(after)) {
		in.add(path, before, after)
	} else if isDir && !wasDir && slices.Contains(gitShapeNames, fold(after.Name)) {
		in.add(path, nil, nil) // It may complete a git directory.
	}
	if isDir && after.LeftOut && isSameDir && before.LeftOut {
		return
	}
	if after.IsOpaque() {
		in.noteHidden(path, after)
		after = in.rescan(path, before)
	}
	if isSameDir && before.Closed {
		in.addRecent(path, after)
		return
	}
	for old, now := range tree.Pairs(before, after) {
		if old != now {
			in.compare(tree.Join(path, firstOf(old, now).Name), old, now)
		}
	}
}

func firstOf(a, b *tree.Node) *tree.Node {
	if a != nil {
		return a
	}
	return b
}

// noteHidden remembers a directory that later scans will not see into, if a file that counts may come to lie there.
func (in *inspection) noteHidden(path string, n *tree.Node) {
	k := in.classify(path).kind
	if n.Closed || k > harmless || in.isGitDir(path) || n.LeftOut && in.isGitDir(paths.Parent(path)) {
		in.hidden = append(in.hidden, path)
	}
}

// addRecent is compare where nothing is known of the earlier files, so that their times must tell.
func (in *inspection) addRecent(path string, top *tree.Node) {
	top.Walk(path, func(path string, n *tree.Node) {
		if n.Closed && n != top {
			in.addRecent(path, in.rescan(path, nil))
		} else if _, isFound := in.found[path]; !isFound && leaf(n) != nil && in.isRecent(n) {
			in.add(path, nil, n)
		}
	})
}

func (in *inspection) isRecent(n *tree.Node) bool {
	return n.Changed >= in.Began.Add(-clockLag).UnixNano()
}

// rescan adds the whole tree at path to After. It opens the directories that their modes close.
func (in *inspection) rescan(path string, earlier *tree.Node) *tree.Node {
	if !in.isInWritable(path) {
		return nil
	}
	in.openDirs(path)
	if dir, err := tree.OpenDir(paths.Parent(path)); err == nil {
		dir.Close()
	} else if !os.IsPermission(err) {
		return nil
	}
	top, _ := tree.Scanner{}.Scan(context.Background(), path, earlier) // What cannot be seen counts as missing.
	if top != nil && top.Closed {
		// It is another user's, so the run has changed nothing in it.
		top = earlier
	}
	in.After[path] = top
	return top
}

// searchUncovered looks for new repositories and links where no restore point covers a root.
func (in *inspection) searchUncovered() {
	for _, root := range in.with(checked) {
		if _, isKnown := in.After.Find(root); isKnown {
			continue
		}
		found := gitrepo.Find(root, func(dir string) bool {
			_, isCovered := in.After[dir]
			return isCovered || !in.isWritable(dir) || in.isUnguarded(dir) || slices.Contains(defaults.KernelDirs, dir)
		})
		gitDirs := found.Bare
		for _, top := range found.Tops {
			gitDirs = append(gitDirs, gitrepo.Open(top).CommonDir)
			if !slices.Contains(in.Projects, rawtext.String(top)) {
				for _, path := range settingsOf(top) {
					in.reach(path, true)
				}
			}
		}
		for _, outer := range slices.DeleteFunc(gitDirs, func(dir string) bool { return dir == "" }) {
			for _, gitDir := range gitrepo.Family(outer) {
				in.reach(gitDir, true)
			}
		}
	}
	seen := map[string]bool{}
	for place := range in.Before {
		for dir := range above(place) {
			if _, isKnown := in.After.Find(dir); isKnown || seen[dir] || in.rootOf(dir) == "" {
				break
			}
			seen[dir] = true
			if _, err := os.Readlink(dir); err == nil {
				in.reach(dir, false)
			}
		}
	}
}

// reach looks at a path that the scans do not show. isNew says that all in it is the run's doing.
func (in *inspection) reach(path string, isNew bool) {
	n, isKnown := in.After.Find(path)
	if isKnown && !n.IsOpaque() || in.rootOf(path) == "" || slices.Contains(in.GitDirs, rawtext.String(path)) {
		return
	}
	if top := in.rescan(path, nil); isNew {
		in.compare(path, nil, top)
	} else {
		in.addRecent(path, top)
	}
}

// follow finds the files that a change makes git read, although they have not changed themselves.
func (in *inspection) follow(c Change) {
	dir := paths.Parent(c.Path)
	switch name := fold(filepath.Base(c.Path)); {
	case name == ".git":
		if target := pointerTarget(c.Path); c.After != nil && target != "" {
			in.reachRepository(target, in.isLeftOut(target))
		}
	case name == "index":
		if c.After != nil && in.isGitDir(dir) {
			in.followGitlinks(dir, c)
		}
	case slices.Contains(gitShapeNames, name):
		if _, isKnown := in.Before.Find(c.Path); isKnown && in.isGitDir(dir) && !in.wasGitDir(dir) {
			for file := range gitFiles {
				path := filepath.Join(dir, file)
				in.compare(path, nil, in.After.At(path))
			}
		}
	}
}

// wasGitDir reports whether changes in a directory counted before the run too.
func (in *inspection) wasGitDir(dir string) bool {
	n, isKnown := in.Before.Find(dir)
	if !isKnown || n.IsOpaque() {
		return slices.Contains(in.GitDirs, rawtext.String(dir))
	}
	return n.Is(tree.Directory) && isDotGit(dir) || hasGitShape(func(name string) bool { return n.Child(name) != nil })
}

func (in *inspection) isLeftOut(path string) bool {
	for dir := range upward(path) {
		if n, isKnown := in.scans.Find(dir); isKnown {
			return n != nil && n.LeftOut
		}
	}
	return false
}

// reachRepository is reach for a git directory or a .git, which later runs must see too.
func (in *inspection) reachRepository(path string, isNew bool) {
	if in.isLeftOut(path) {
		in.hidden = append(in.hidden, path)
	}
	in.reach(path, isNew)
}

// followGitlinks reaches the repositories that an index lists, since `git status` enters them at any depth.
func (in *inspection) followGitlinks(gitDir string, index Change) {
	c := in.checkoutOf(gitDir)
	if c == nil {
		return
	}
	var earlier map[string][]gitrepo.Entry
	for path, entries := range c.staged() {
		dotGit := tree.Join(path, ".git")
		if _, isShown := in.scans.Find(dotGit); isShown || entries[0].Mode() != gitrepo.ModeGitlink {
			continue
		}
		if earlier == nil {
			earlier = c.parseIndex(index.Before, index.OpenBefore)
		}
		in.reachRepository(dotGit, earlier[path] == nil)
	}
}

// origin returns where a path was before the run moved dir, or a directory above that, or "".
func (in *inspection) origin(path, dir string) string {
	for moved := range upward(dir) {
		n := in.After.At(moved)
		if n == nil || n.Inode == 0 {
			break
		}
		// A new directory often gets the inode of one that was just deleted.
		if old := in.gone[n.Inode]; old != "" && old != moved && sharesFile(in.Before.At(old), n) {
			return old + path[len(moved):]
		}
	}
	return ""
}

func sharesFile(a, b *tree.Node) bool {
	if a.Is(tree.File) && b.Is(tree.File) {
		return a.Inode == b.Inode && a.Modified == b.Modified
	}
	for old, now := range tree.Pairs(a, b) {
		if old != nil && now != nil && sharesFile(old, now) {
			return true
		}
	}
	return false
}

package undo

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// isUnkept reports whether the store lacks the content of a file or of a directory.
func isUnkept(n *tree.Node) bool {
	return n != nil && (n.LeftOut || n.Type == tree.File && n.Hash.IsZero())
}

// plan returns the Steps, and fills in the Result. now holds the files as they are.
func (u *undoer) plan(now scans) (steps []apply.Step) {
	movedTo := u.findMoves(now)
	isMoved := map[string]bool{}
	for _, path := range movedTo {
		isMoved[path] = true
	}
	for _, path := range slices.Sorted(maps.Keys(u.reversals)) {
		r, current := u.reversals[path], now.find(u.scope, path)
		if u.same(path, current, r.original) || u.inspector != nil && u.inspector.Refuses(path, r.original) {
			continue
		}
		step := apply.Step{Path: path, From: movedTo[path], Recursive: true}
		needsOnlyItsMode := r.original.Is(tree.Directory) && current.Is(tree.Directory)
		if isUnkept(r.original) && step.From == "" && !needsOnlyItsMode {
			u.result.NotKept = append(u.result.NotKept, path)
			continue
		}
		isEdited := r.edited || !u.same(path, current, r.left)
		if isEdited && isGitJournal(path) {
			continue
		}
		if isEdited {
			u.result.Conflicts = append(u.result.Conflicts, path)
		}
		if r.original != nil {
			original := *r.original
			step.Node, step.Open = &original, func() (*os.File, error) { return u.Open(r.original) }
			// A build must see that the file has changed again. Only one that was deleted gets its time back.
			if current != nil {
				original.Modified = 0
			}
			steps = u.withParents(steps, path, now)
		}
		if !isMoved[path] || r.original.Is(tree.Directory) {
			u.checkRemoval(path, current, isEdited)
		}
		steps = append(steps, step)
	}
	slices.Sort(u.result.Conflicts)
	u.result.Conflicts = slices.Compact(u.result.Conflicts)
	return u.complete(steps, now)
}

// complete sorts the Steps, drops those that would remove what is spared, and lists the rest in the Result.
func (u *undoer) complete(steps []apply.Step, now scans) []apply.Step {
	slices.SortStableFunc(steps, func(a, b apply.Step) int { return cmp.Compare(a.Path, b.Path) })
	steps = slices.CompactFunc(steps, func(a, b apply.Step) bool { return a.Path == b.Path })
	steps = slices.DeleteFunc(steps, func(step apply.Step) bool {
		return slices.ContainsFunc(u.result.Spared, func(spared string) bool {
			removesIt := paths.Within(spared, step.Path) && !step.Node.Is(tree.Directory)
			return removesIt || paths.Within(step.Path, spared) || step.From == spared
		})
	})
	for _, step := range steps {
		change := tree.Change{Path: rawtext.String(step.Path), Before: now.find(u.scope, step.Path), After: step.Node}
		u.result.Changes = append(u.result.Changes, change)
	}
	return steps
}

// findMoves returns, by its original path, where each thing is now that was not kept but only renamed.
func (u *undoer) findMoves(now scans) map[string]string {
	byInode := map[uint64]string{}
	for path := range u.reversals {
		if current := now.find(u.scope, path); isUnkept(current) && current.Inode != 0 {
			byInode[current.Inode] = path
		}
	}
	movedTo := map[string]string{}
	for path, r := range u.reversals {
		if !isUnkept(r.original) || now.find(u.scope, path) != nil {
			continue
		}
		found := byInode[r.original.Inode]
		if found == "" || u.scope.rootOf(found) != u.scope.rootOf(path) {
			continue
		}
		// A new directory often gets the inode of one that was just deleted.
		if tree.Same(r.original, now.find(u.scope, found)) &&
			(r.original.Type == tree.File || filepath.Base(found) == filepath.Base(path)) {
			movedTo[path] = found
			delete(byInode, r.original.Inode)
		}
	}
	return movedTo
}

// checkRemoval notes what stands against replacing the file or directory at path.
func (u *undoer) checkRemoval(path string, current *tree.Node, isEdited bool) {
	if current == nil || current.Is(tree.Directory) && u.reversals[path].original.Is(tree.Directory) {
		return
	}
	if isUnkept(current) && (isEdited || u.removedUnkept) {
		u.result.Spared = append(u.result.Spared, path)
	}
	for _, child := range current.Children {
		addition := tree.Join(path, child.Name)
		if u.reversals[addition] != nil || child.Type == tree.Other {
			continue
		}
		if !child.LeftOut {
			u.result.Conflicts = append(u.result.Conflicts, addition)
		}
		child.Walk(addition, func(path string, n *tree.Node) {
			if isUnkept(n) {
				u.result.Spared = append(u.result.Spared, path)
			}
		})
	}
}

// withParents adds a Step for each directory above path that the user has removed or replaced since.
func (u *undoer) withParents(steps []apply.Step, path string, now scans) []apply.Step {
	root := u.scope.rootOf(path)
	for dir := paths.Parent(path); paths.Within(dir, root) && path != root; dir = paths.Parent(dir) {
		if now.find(u.scope, dir).Is(tree.Directory) || u.reversals[dir] != nil || u.isInClosedDir(dir, now) {
			break
		}
		u.result.Conflicts = append(u.result.Conflicts, dir)
		steps = append(steps, apply.Step{Path: dir, Node: &tree.Node{Type: tree.Directory, Mode: 0o755}})
	}
	return steps
}

// isInClosedDir reports whether the scan could not see a path.
func (u *undoer) isInClosedDir(path string, now scans) bool {
	for root := u.scope.rootOf(path); path != root; {
		path = paths.Parent(path)
		if n := now.find(u.scope, path); n != nil {
			return n.Closed
		}
	}
	return false
}

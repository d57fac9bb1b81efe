package undo

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A scan cannot tell who wrote. The user and other agents work in a repository's other worktrees during a run, so
// an undo keeps away from what may be theirs.

// worktreeFiles are those in a main git directory that belong to its own worktree.
var worktreeFiles = []string{
	"HEAD", "index", "ORIG_HEAD", "COMMIT_EDITMSG", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "AUTO_MERGE",
	"CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "rebase-merge", "rebase-apply", "sequencer", "logs/HEAD",
}

// spareGit drops the reversals that would delete one of git's objects, or change another worktree.
func (u *undoer) spareGit(now scans) error {
	for _, gitDir := range u.gitDirs(now) {
		// A repository that the runs have made goes as a whole.
		if r := u.reversals[gitDir]; r != nil && r.original == nil {
			continue
		}
		stores := []string{filepath.Join(gitDir, "objects"), filepath.Join(gitDir, "lfs", "objects")}
		theirs := u.ofOtherWorktrees(gitDir)
		theirs = append(theirs, u.referencesMadeBeside(gitDir, theirs)...)
		if err := u.keepPackedBranches(gitDir, theirs, now); err != nil {
			return err
		}
		maps.DeleteFunc(u.reversals, func(path string, r *reversal) bool {
			isTheirs := len(theirs) > 0 && within(path, theirs) && r.left != nil
			return isTheirs || r.original == nil && within(path, stores) && !isLeftover(path)
		})
		// The directory of a new branch such as topic/a stays with that.
		for _, path := range theirs {
			for dir := paths.Parent(path); paths.Within(dir, gitDir); dir = paths.Parent(dir) {
				if r := u.reversals[dir]; r != nil && r.original == nil && now.find(u.scope, path) != nil {
					delete(u.reversals, dir)
				}
			}
		}
		if r := u.reversals[filepath.Join(gitDir, "lfs")]; r != nil && r.original == nil {
			delete(u.reversals, filepath.Join(gitDir, "lfs"))
		}
	}
	return nil
}

// referencesMadeBeside lists the new references and stashes, but for the workspace's own branch, if another worktree
// was in use during the runs. They may be its work.
func (u *undoer) referencesMadeBeside(common string, theirs []string) (made []string) {
	wasInUse := false
	own := branchOf(gitrepo.Open(string(u.scope.Workspace)).GitDir)
	for path, r := range u.reversals {
		wasInUse = wasInUse || len(theirs) > 0 && within(path, theirs) && r.left != nil
		name, _ := filepath.Rel(common, path) // Both are absolute.
		name = strings.TrimPrefix(filepath.ToSlash(name), "logs/")
		if !strings.HasPrefix(name, "refs/") || name == own || !r.left.Is(tree.File) {
			continue
		}
		if r.original == nil || name == "refs/stash" && r.left.Size > r.original.Size {
			made = append(made, filepath.Join(common, name), filepath.Join(common, "logs", name))
		}
	}
	if !wasInUse {
		return nil
	}
	return made
}

// keepPackedBranches has the undo write those of theirs that git has packed, since it takes back the packing.
func (u *undoer) keepPackedBranches(common string, theirs []string, now scans) error {
	packed, _ := u.read(now.find(u.scope, filepath.Join(common, "packed-refs"))) // Many repositories have none.
	for line := range strings.Lines(string(packed)) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		path := filepath.Join(common, name)
		isAffected := u.reversals[filepath.Join(common, "packed-refs")] != nil || u.reversals[path] != nil
		if !isAffected || !slices.Contains(theirs, path) || now.find(u.scope, path) != nil {
			continue
		}
		hash, err := u.addBytes([]byte(id + "\n"))
		if err != nil {
			return err
		}
		loose := &tree.Node{Type: tree.File, Mode: 0o644, Hash: hash, Stamp: tree.Stamp{Size: int64(len(id) + 1)}}
		u.reversals[path] = &reversal{original: loose}
		for dir := paths.Parent(path); now.find(u.scope, dir) == nil; dir = paths.Parent(dir) {
			u.reversals[dir] = &reversal{original: &tree.Node{Type: tree.Directory, Mode: 0o755}}
		}
	}
	return nil
}

// branchOf returns the full name of the branch that a worktree is on, or "".
func branchOf(gitDir string) string {
	head, _ := untrusted.Read(filepath.Join(gitDir, "HEAD")) // Without one, it has no branch.
	if branch, isOnOne := strings.CutPrefix(strings.TrimSpace(head), "ref: "); isOnOne && filepath.IsLocal(branch) {
		return branch
	}
	return ""
}

// isLeftover reports whether a file among git's objects is one that an undo was about to put in place.
func isLeftover(path string) bool { return strings.HasPrefix(filepath.Base(path), ".cordon-") }

// gitDirs lists the git directories that hold a reversal.
func (u *undoer) gitDirs(now scans) (found []string) {
	seen := map[string]bool{}
	for path := range u.reversals {
		for dir := paths.Parent(path); !seen[dir] && u.scope.rootOf(dir) != ""; dir = paths.Parent(dir) {
			seen[dir] = true
			n := now.find(u.scope, dir)
			if n.Child("objects").Is(tree.Directory) && (n.Child("HEAD") != nil || filepath.Base(dir) == ".git") {
				found = append(found, dir)
			}
		}
	}
	slices.Sort(found)
	return found
}

// ofOtherWorktrees lists what belongs, in a repository, to the worktrees that the runs could not write, or that
// only lie in the workspace.
func (u *undoer) ofOtherWorktrees(common string) (theirs []string) {
	addBranch := func(gitDir string) {
		if branch := branchOf(gitDir); branch != "" {
			theirs = append(theirs, filepath.Join(common, branch), filepath.Join(common, "logs", branch))
		}
	}
	if filepath.Base(common) == ".git" && u.scope.rootOf(paths.Parent(common)) == "" {
		for _, name := range worktreeFiles {
			theirs = append(theirs, filepath.Join(common, name))
		}
		addBranch(common)
	}
	own := gitrepo.Open(string(u.scope.Workspace))
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees")) // Most repositories have none.
	for _, entry := range linked {
		gitDir := filepath.Join(common, "worktrees", entry.Name())
		top := gitrepo.WorkTree(gitDir)
		isNew := u.reversals[gitDir] != nil && u.reversals[gitDir].original == nil
		isNested := own.CommonDir == common && own.GitDir != gitDir && u.scope.rootOf(top) != top && !isNew
		if top != "" && (u.scope.rootOf(top) == "" || isNested) {
			theirs = append(theirs, gitDir)
			addBranch(gitDir)
		}
	}
	return theirs
}

// isGitJournal reports whether a file only tells what git has done. Editors fetch all the time, so a later change
// to one is no conflict, and stays.
func isGitJournal(path string) bool {
	slashed := filepath.ToSlash(path)
	isJournal := slices.Contains([]string{"FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"}, filepath.Base(path)) ||
		strings.Contains(slashed, "refs/remotes/") || strings.Contains(slashed, "/objects/info/")
	return isJournal && isInGitDir(path)
}

package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// Watch lists what the host would execute, but no guard keeps the command from writing.
type Watch struct {
	// Absent paths are held if they appear, and Present ones if they change.
	Absent, Present []string
	// SetAside paths would redirect git, or widen a later run. One that appears is renamed.
	SetAside []string
	// Roots are searched for repositories, except in Unguarded.
	Roots, Unguarded []string
	// Repositories are those that the search found before the run.
	Repositories
	// Searched lists the directories that the search looked at, and Consulted the files that would
	// get a rule if they held a secret. Both are filled only for a named sandbox.
	Searched, Consulted []string
}

// Repositories is what a search of the writable directories found.
type Repositories struct {
	Tops, GitDirs []string
	// Closed directories could not be searched.
	Closed []string
}

// Guards reports whether the default guards apply at path.
func (w Watch) Guards(path string) bool {
	return !slices.ContainsFunc(w.Unguarded, func(dir string) bool { return paths.Within(path, dir) })
}

// FindRepositories searches the roots as they are now. A submodule or a linked
// worktree is found at any depth, through its repository.
func (w Watch) FindRepositories(rules Rules) Repositories {
	return w.search(rules, func(string) bool { return true })
}

// search calls visit, from any goroutine, for each directory below the roots that it comes to. visit
// says whether that needs looking at.
func (w Watch) search(rules Rules, visit func(dir string) bool) Repositories {
	skip := func(dir string) bool {
		if rules.has(dir) || !w.Guards(dir) || slices.Contains(defaults.KernelDirs, dir) {
			return true
		}
		return !visit(dir)
	}
	var found Repositories
	var gitDirs []string
	for _, root := range w.Roots {
		inRoot := gitrepo.Find(root, skip)
		found.Tops = append(found.Tops, inRoot.Tops...)
		found.Closed = append(found.Closed, inRoot.Closed...)
		gitDirs = append(gitDirs, inRoot.Bare...)
	}
	for _, top := range found.Tops {
		checkout := gitrepo.Open(top)
		gitDirs = append(gitDirs, checkout.CommonDir, checkout.GitDir)
	}
	seen := map[string]bool{}
	for _, outer := range gitDirs {
		if outer == "" || seen[outer] {
			continue
		}
		for _, gitDir := range gitrepo.Family(outer) {
			if seen[gitDir] || !w.Guards(gitDir) {
				continue
			}
			seen[gitDir] = true
			found.GitDirs = append(found.GitDirs, gitDir)
			top := gitrepo.WorkTree(gitDir)
			if top != "" && rules.At(top).Access == Write && !slices.Contains(found.Tops, top) {
				found.Tops = append(found.Tops, top)
			}
		}
	}
	return found
}

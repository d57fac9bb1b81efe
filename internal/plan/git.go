package plan

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// grantGitFolders lets a linked worktree or a submodule commit, although its git
// directory lies elsewhere.
func (r *resolver) grantGitFolders() error {
	info, err := os.Lstat(filepath.Join(r.workspace.path, ".git"))
	if err != nil || info.IsDir() {
		return nil //nolint:nilerr // No checkout, or one that holds its own git directory.
	}
	c := gitrepo.Open(r.workspace.path)
	loc, err := locateDir(c.CommonDir)
	outer, access := r.rules.at(loc.path), r.rules.at(r.workspace.path).Access
	switch {
	case err != nil, outer.Access == Write, outer.Origin == User && outer.Access != Cow, r.host.tooWide(loc.path):
		return nil //nolint:nilerr // git itself says that its directory is missing.
	case !c.PointsBack():
		r.addNotice(notice.GitDirReadOnly(loc.path))
		return nil
	case access != Write:
		access = Read
	}
	r.rules.add(loc.rule(access, Default, "the workspace's git folder"))
	for _, gitDir := range gitrepo.Family(loc.path) {
		// A bare repository may hold its worktrees.
		if other, err := locateDir(gitrepo.WorkTree(gitDir)); err == nil && other.path != loc.path && paths.Within(other.path, loc.path) && !r.rules.has(other.path) {
			r.rules.add(other.rule(Read, Default, "another worktree"))
		}
	}
	return nil
}

func (r *resolver) globalGitConfig() gitrepo.Config {
	if r.gitConfig == nil {
		r.gitConfig = &gitrepo.Config{}
		for _, listed := range globalGitConfigs {
			for _, path := range r.host.everywhere(listed, r.homes) {
				config := gitrepo.ReadConfig(path, r.host.Home)
				r.gitConfig.Files = append(r.gitConfig.Files, config.Files...)
				r.gitConfig.Settings = append(r.gitConfig.Settings, config.Settings...)
			}
		}
	}
	return *r.gitConfig
}

// guardRepositories guards those in the writable directories, and returns the tops
// of their checkouts.
func (r *resolver) guardRepositories() []string {
	var searching sync.Mutex
	found := r.plan.Watch.search(r.rules.sorted(), func(dir string) {
		if r.options.Named {
			searching.Lock()
			defer searching.Unlock()
			r.plan.Watch.Searched = append(r.plan.Watch.Searched, dir)
		}
	})
	// A workspace may be a part of a checkout, whose hooks may lie in it.
	if around, inCheckout := checkoutAround(r.workspace.path); inCheckout && !slices.Contains(found.Tops, around.path) {
		r.guardHooksPath(gitrepo.Open(around.path))
	}
	for _, file := range r.globalGitConfig().Files {
		r.guard(file, "git runs the programs that its config names")
	}
	for _, dir := range found.Closed {
		r.guardClosedFolder(dir)
	}
	ownIndex := map[string]bool{}
	for _, top := range found.Tops {
		if info, err := os.Stat(filepath.Join(top, ".git")); err != nil || !info.IsDir() {
			r.guard(filepath.Join(top, ".git"), "it says where git takes its hooks and config from")
		} else if loc, err := locate(filepath.Join(top, ".git")); err == nil {
			r.guardLinks = append(r.guardLinks, loc.links...)
		}
		c := gitrepo.Open(top)
		r.guardHooksPath(c)
		ownIndex[c.GitDir] = true
	}
	for _, gitDir := range found.GitDirs {
		if !ownIndex[gitDir] {
			r.guardExisting(filepath.Join(gitDir, "index"), "it says which settings of another worktree are guarded")
		}
		for _, entry := range gitGuards {
			if slices.Contains(gitRedirections, entry.path) {
				r.guardOrSetAside(filepath.Join(gitDir, entry.path), entry.reason)
			} else {
				r.guard(filepath.Join(gitDir, entry.path), entry.reason)
			}
		}
	}
	r.plan.Watch.Repositories = found
	return found.Tops
}

// guardHooksPath guards what a checkout's config adds: the files that it
// includes, and each directory that it may take hooks from, tracked or not.
func (r *resolver) guardHooksPath(c gitrepo.Checkout) {
	hooks := r.globalGitConfig().Values("core.hookspath")
	if c.CommonDir != "" {
		for _, file := range []string{filepath.Join(c.CommonDir, "config"), filepath.Join(c.GitDir, "config.worktree")} {
			config := gitrepo.ReadConfig(file, r.host.Home)
			hooks = append(hooks, config.Values("core.hookspath")...)
			for _, included := range config.Files[1:] {
				r.guard(included, "git's config includes it")
			}
		}
	}
	for _, value := range hooks {
		r.guard(gitrepo.ExpandPath(value, c.Top, r.host.Home), "git runs its hooks (core.hooksPath)")
	}
}

// Repositories is what a search of the writable directories found.
type Repositories struct {
	Tops, GitDirs []string
	// Closed directories could not be searched.
	Closed []string
}

// FindRepositories searches the roots as they are now. A submodule or a linked
// worktree is found at any depth, through its repository.
func (w Watch) FindRepositories(rules Rules) Repositories { return w.search(rules, func(string) {}) }

// search tells of each directory below the roots that it looks at, from any goroutine.
func (w Watch) search(rules Rules, visit func(dir string)) (found Repositories) {
	skip := func(dir string) bool {
		if rules.has(dir) || !w.Guards(dir) || slices.Contains(kernelFolders, dir) {
			return true
		}
		visit(dir)
		return false
	}
	var gitDirs []string
	for _, root := range w.Roots {
		near := gitrepo.Find(root, skip)
		found.Tops, found.Closed = append(found.Tops, near.Tops...), append(found.Closed, near.Closed...)
		gitDirs = append(gitDirs, near.Bare...)
	}
	for _, top := range found.Tops {
		c := gitrepo.Open(top)
		gitDirs = append(gitDirs, c.CommonDir, c.GitDir)
	}
	seen := map[string]bool{"": true}
	for _, head := range gitDirs {
		if seen[head] {
			continue
		}
		for _, gitDir := range gitrepo.Family(head) {
			if seen[gitDir] || !w.Guards(gitDir) {
				continue
			}
			seen[gitDir], found.GitDirs = true, append(found.GitDirs, gitDir)
			if top := gitrepo.WorkTree(gitDir); top != "" && rules.At(top).Access == Write && !slices.Contains(found.Tops, top) {
				found.Tops = append(found.Tops, top)
			}
		}
	}
	return found
}

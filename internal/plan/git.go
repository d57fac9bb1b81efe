package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// grantGitDir lets a linked worktree or a submodule commit, although its git
// directory lies outside the workspace.
func (r *resolver) grantGitDir() {
	if info, err := os.Lstat(filepath.Join(r.workspace.Path, ".git")); err != nil || info.IsDir() {
		return
	}
	checkout := gitrepo.Open(r.workspace.Path)
	loc, err := hostfs.LocateDir(checkout.CommonDir)
	if err != nil {
		return // Git itself will say that its directory is missing.
	}
	outer := r.rules.at(loc.Path)
	if outer.Access == Write || outer.Origin == User && outer.Access != Cow || r.host.IsTooWide(loc.Path) {
		return
	}
	if !checkout.PointsBack() {
		r.plan.Notices = append(r.plan.Notices, notice.GitDirReadOnly(loc.Path))
		return
	}
	access := Read
	if r.rules.at(r.workspace.Path).Access == Write {
		access = Write
	}
	r.rules.add(newRule(loc, access, Default, "the workspace's git folder"))
	// A bare repository may hold its worktrees, which must not become writable with it.
	for _, gitDir := range gitrepo.Family(loc.Path) {
		other, err := hostfs.LocateDir(gitrepo.WorkTree(gitDir))
		if err == nil && paths.Within(other.Path, loc.Path) && !r.rules.has(other.Path) {
			r.rules.add(newRule(other, Read, Default, "another worktree"))
		}
	}
}

// showCheckout opens what git needs of the workspace's repository outside the workspace.
func (r *resolver) showCheckout() {
	enclosing, found := hostfs.EnclosingCheckout(r.workspace.Path)
	if !found || enclosing.Broken || r.host.IsTooWide(enclosing.Top) {
		return
	}
	// Otherwise git would take the rest of the checkout for deleted.
	r.show(enclosing.Top, "the checkout around the workspace")
	checkout := gitrepo.Open(enclosing.Top)
	if checkout.CommonDir == "" || checkout.GitDir != filepath.Join(checkout.Top, ".git") && !checkout.PointsBack() {
		return
	}
	r.show(checkout.CommonDir, "the workspace's git folder")
	// Git prunes the records of a worktree whose .git it cannot find.
	for _, gitDir := range gitrepo.Family(checkout.CommonDir)[1:] {
		top := gitrepo.WorkTree(gitDir)
		if top != "" && r.rules.at(top).Closes() && gitrepo.Open(top).GitDir == gitDir {
			r.show(filepath.Join(top, ".git"), "another worktree's link to the git folder")
		}
	}
}

// globalGitConfig returns the settings that apply to every repository.
func (r *resolver) globalGitConfig() *gitrepo.Config {
	if r.gitConfig != nil {
		return r.gitConfig
	}
	r.gitConfig = &gitrepo.Config{}
	for _, listed := range defaults.GlobalGitConfigs {
		for _, path := range r.host.AllPaths(listed, r.homes) {
			config := gitrepo.ReadConfig(path, r.host.Home)
			r.gitConfig.Files = append(r.gitConfig.Files, config.Files...)
			r.gitConfig.Settings = append(r.gitConfig.Settings, config.Settings...)
		}
	}
	return r.gitConfig
}

// findRepositories searches the writable directories, and records the result in the Watch.
func (r *resolver) findRepositories() {
	var mu sync.Mutex
	watch := &r.plan.Watch
	// The search for the project's files has just looked for .git, and went as deep if it had the same root.
	var empty map[string]bool
	if done := r.projectFiles(); slices.Equal(watch.Roots, []string{done.Root}) {
		empty = done.Empty
	}
	watch.Repositories = watch.search(r.rules.sorted(), func(dir string) bool {
		if r.options.Named {
			mu.Lock()
			defer mu.Unlock()
			watch.Searched = append(watch.Searched, dir)
		}
		return !empty[dir] || strings.HasSuffix(dir, ".git")
	})
}

// guardRepositories guards all that makes git run a program in the repositories that were found.
func (r *resolver) guardRepositories() {
	found := r.plan.Watch.Repositories
	// A workspace may be a part of a checkout, whose hooks may lie in it.
	if outer, ok := hostfs.EnclosingCheckout(r.workspace.Path); ok && !slices.Contains(found.Tops, outer.Top) {
		r.guardConfigured(gitrepo.Open(outer.Top))
	}
	for _, file := range r.globalGitConfig().Files {
		r.guard(file, "git runs the programs that its config names")
	}
	for _, dir := range found.Closed {
		r.guardClosedDir(dir)
	}
	hasWritableCheckout := map[string]bool{}
	for _, top := range found.Tops {
		dotGit := filepath.Join(top, ".git")
		if loc, err := hostfs.LocateDir(dotGit); err == nil {
			r.guardLinks(loc)
		} else {
			r.guardPointer(dotGit)
		}
		checkout := gitrepo.Open(top)
		r.guardConfigured(checkout)
		hasWritableCheckout[checkout.GitDir] = true
	}
	for _, gitDir := range found.GitDirs {
		if !hasWritableCheckout[gitDir] {
			const reason = "it says which settings of another worktree are guarded"
			r.guardExisting(filepath.Join(gitDir, "index"), reason, KindOrdinary)
		}
		for _, guard := range defaults.GitGuards {
			r.guardInGitDir(filepath.Join(gitDir, guard.Path), guard)
		}
	}
}

// guardPointer guards a .git that is a file. Git writes a submodule's again whenever it checks that out.
func (r *resolver) guardPointer(dotGit string) {
	kind := KindOrdinary
	if r.plan.Mediated && !slices.Contains(r.plan.Watch.Roots, filepath.Dir(dotGit)) {
		kind = KindSettings
	}
	r.guardAs(dotGit, "it says where git takes its hooks and config from", kind)
}

// guardInGitDir leaves git's config writable where no listener can write it for the command, and where its
// changes are screened afterwards instead: under review, and on the systems without namespaces.
func (r *resolver) guardInGitDir(path string, guard defaults.GitGuard) {
	isScreened := (r.isReviewed() || r.host.System.LacksNamespaces()) && r.plan.State != "" && !r.isPlain()
	switch {
	case isScreened && isConfigName(guard.Path):
		r.plan.Watch.Present = append(r.plan.Watch.Present, path)
	case guard.SetAside:
		r.guardOrSetAside(path, guard.Reason)
	default:
		r.guard(path, guard.Reason)
	}
}

// guardConfigured guards what a checkout's config adds: the files that it
// includes, and each directory that it may take hooks from, tracked or not.
func (r *resolver) guardConfigured(checkout gitrepo.Checkout) {
	hooks := r.globalGitConfig().Values("core.hookspath")
	for _, file := range checkout.ConfigFiles() {
		config := gitrepo.ReadConfig(file, r.host.Home)
		hooks = append(hooks, config.Values("core.hookspath")...)
		for _, included := range config.Files[1:] {
			r.guardLinked(included, "git's config includes it")
		}
	}
	for _, value := range hooks {
		r.guardLinked(gitrepo.ExpandPath(value, checkout.Top, r.host.Home), "git runs its hooks (core.hooksPath)")
	}
}

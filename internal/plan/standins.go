package plan

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// searchProjectFiles starts to look for the project's repositories and credential files, beside the other steps.
func (r *resolver) searchProjectFiles() {
	root := r.workspace.Path
	if enclosing, found := hostfs.EnclosingCheckout(root); found && !r.host.IsTooWide(enclosing.Top) {
		root = enclosing.Top
	}
	// A home directory is no project, and is not searched.
	if r.isPlain() || r.host.IsTooWide(root) {
		r.projectFiles = func() *gitrepo.HiddenSearch { return &gitrepo.HiddenSearch{} }
		return
	}
	stateDir := r.plan.State
	workspace := r.workspace.Path
	r.projectFiles = sync.OnceValue(func() *gitrepo.HiddenSearch {
		wanted := func(name string) bool { return name == ".git" || matchesAny(defaults.ProjectCredentialFiles, name) }
		memo := ""
		if stateDir != "" {
			memo, _ = untrusted.Read(stateDir.Store(workspace).SearchMemo()) // Without one, all is listed.
		}
		return gitrepo.FindHidden(root, wanted, memo)
	})
	go r.projectFiles()
}

// addStandIns shows the project's files without the keys that they hold.
func (r *resolver) addStandIns() error {
	r.plan.SearchMemo = r.projectFiles().Memo
	if !r.projectFiles().HasPackages {
		r.plan.WithoutPackages = r.projectFiles().Root
	}
	var gitDirs []string
	for _, path := range r.projectFiles().Found {
		if filepath.Base(path) != ".git" {
			r.standIn(path)
		} else if common := gitrepo.Open(paths.Parent(path)).CommonDir; common != "" {
			gitDirs = append(gitDirs, gitrepo.Family(common)...)
		}
	}
	slices.Sort(gitDirs)
	for _, gitDir := range slices.Compact(gitDirs) {
		for _, name := range []string{"config", "config.worktree"} {
			for _, file := range gitrepo.ReadConfig(filepath.Join(gitDir, name), r.host.Home).Files {
				r.redactConfig(file)
			}
		}
	}
	return nil
}

// readProjectFile returns the text of a file that a command could read, and that the user has no rule for.
func (r *resolver) readProjectFile(path string) (loc hostfs.Location, text string) {
	r.consult(path)
	loc, err := hostfs.LocateExisting(path)
	if rule := r.rules.at(loc.Path); err != nil || rule.Access.hides() || rule.HasText() || r.rules.has(loc.Path) {
		return loc, ""
	}
	text, _ = untrusted.Read(loc.Path) // A directory, such as a virtual environment called .env, has no text.
	return loc, text
}

func (r *resolver) standIn(path string) {
	loc, text := r.readProjectFile(path)
	shown, names := redactDecoded(text, r.withStandIns)
	if shown == text {
		return
	}
	rule := projectText(loc, KindRedacted, shown, "the project's settings, shown with stand-ins for their keys")
	rule.Secrets = secretsIn(loc.Path, names)
	if enclosing, found := hostfs.EnclosingCheckout(paths.Parent(loc.Path)); found {
		checkout := gitrepo.Open(enclosing.Top)
		tracked, isStaged := checkout.Staged(loc.Path, text)
		if isStaged {
			r.requireHidden(loc.Path, text, true)
			return // What git has, the command can read from there.
		}
		rule.gitMayAdd = tracked || !checkout.PlainlyIgnores(loc.Path)
	}
	r.requireHidden(loc.Path, text, false)
	r.rules.add(rule)
	r.guardLinks(loc)
}

func (r *resolver) redactConfig(path string) {
	loc, text := r.readProjectFile(path)
	if shown := credential.Redact(text); shown != text {
		rule := projectText(loc, KindRedactedConfig, shown, "git's config, shown without its tokens")
		rule.Secrets = secretsIn(loc.Path, nil)
		r.rules.add(rule)
		r.guardLinks(loc)
	}
}

// projectText returns the rule that shows text in place of a file. That is read-only, so that a write fails
// and the keys stay.
func projectText(loc hostfs.Location, kind Kind, text, reason string) Rule {
	rule := newRule(loc, Read, Default, reason)
	rule.Kind = kind
	rule.Text = text
	rule.MayVanish = true
	return rule
}

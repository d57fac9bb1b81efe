package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// A Copy is a tool's settings without their secrets, for a backend that cannot
// show them in place of the original. A Plan's Copies go into one directory.
type Copy struct {
	Name, Text string
	// Variable, if set, leads the tool to the copy.
	Variable string
	// source is the real path of the original, if it has one.
	source string
}

// HasCopy reports whether a backend without mounts serves a redacted file from a copy.
func (p *Plan) HasCopy(rule Rule) bool {
	isCopy := func(c Copy) bool { return c.source == rule.Path }
	return rule.Kind == KindRedacted &&
		(slices.ContainsFunc(p.Copies, isCopy) || isInMovedHome(rule.Path, p.Home, p.Links, p.Rules.At))
}

// addCopies makes the Plan's Copies.
func (r *resolver) addCopies() {
	for _, settings := range defaults.CopiedSettings {
		r.copySettings(settings)
	}
	r.copyGitConfig()
}

// copySettings copies the one file that the tool reads, if it is redacted and the moved home does not have it.
func (r *resolver) copySettings(settings defaults.MovableSettings) {
	for _, file := range settings.Files {
		path := r.host.Path(file)
		if r.isMissing(path) {
			continue
		}
		loc, _ := hostfs.Locate(path) // With an error, the path is empty and has no rule.
		if rule := r.rules[loc.Path]; rule.Kind == KindRedacted && !r.isInMovedHome(loc) {
			c := Copy{Name: settings.Variable, Text: rule.Text, Variable: settings.Variable, source: loc.Path}
			r.plan.Copies = append(r.plan.Copies, c)
		}
		return
	}
}

// copyGitConfig copies the user's config with all that it includes, if any of those files is redacted
// or hidden. Git gives up at an include that it cannot read, but skips one that is missing, so a
// hidden file gets no copy.
func (r *resolver) copyGitConfig() {
	roots := []string{r.host.Path("$XDG_CONFIG_HOME/git/config"), r.host.Path("~/.gitconfig")}
	if config := r.host.Path("$GIT_CONFIG_GLOBAL"); config != "" {
		roots = []string{config}
	}
	isUnreadable := func(path string) bool {
		loc, err := hostfs.LocateExisting(path)
		isServed := slices.Contains(roots, path) && r.hasMovedCopy(loc)
		return err == nil && r.rules.at(loc.Path).Hides() && !isServed
	}
	if !slices.ContainsFunc(r.globalGitConfig().Files, isUnreadable) {
		return
	}
	var files []string
	for _, root := range roots {
		files = append(files, gitrepo.ReadConfig(root, r.host.Home).Files...)
	}
	// Another home directory's config is none of git's concern.
	if !slices.ContainsFunc(files, isUnreadable) {
		return
	}
	copyName := func(path string) string { return fmt.Sprintf("gitconfig-%d", slices.Index(files, path)) }
	var copies []Copy
	for i, path := range files {
		loc, err := hostfs.LocateExisting(path)
		if err != nil || slices.Contains(files[:i], path) {
			continue
		}
		if r.rules.at(loc.Path).Access.hides() {
			continue
		}
		text := r.rules[loc.Path].Text
		if !r.rules[loc.Path].HasText() {
			text, _ = untrusted.Read(path)
		}
		text = gitrepo.ReplaceIncludes(text, func(included string) string {
			return copyName(gitrepo.ExpandPath(included, filepath.Dir(path), r.host.Home))
		})
		copies = append(copies, Copy{Name: copyName(path), Text: text, source: loc.Path})
	}
	top := Copy{Name: "gitconfig", Text: "[include]\n", Variable: "GIT_CONFIG_GLOBAL"}
	for _, root := range roots {
		top.Text += "\tpath = " + copyName(root) + "\n"
	}
	r.plan.Copies = slices.Concat(r.plan.Copies, copies, []Copy{top})
}

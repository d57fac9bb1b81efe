package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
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

// HasCopy reports whether a redacted file is also among the Plan's Copies.
func (p *Plan) HasCopy(rule Rule) bool {
	return rule.Kind == KindRedacted &&
		slices.ContainsFunc(p.Copies, func(c Copy) bool { return c.source == rule.Path })
}

// redactSettings shows tools' settings without their secrets, and makes the Plan's Copies.
func (r *resolver) redactSettings() error {
	if !r.protects() {
		return nil
	}
	for _, settings := range defaults.RedactedSettings {
		for _, path := range r.host.AllPaths(settings.Path, r.homes) {
			r.redact(path, settings.Reason)
		}
	}
	gitFiles := r.globalGitConfig().Files
	for _, path := range gitFiles {
		r.redact(path, "git's settings")
	}
	isHidden := func(path string) bool { return r.rules.at(path).Access.hides() }
	if r.redacted || slices.ContainsFunc(gitFiles, isHidden) {
		for _, settings := range defaults.CopiedSettings {
			r.copySettings(settings)
		}
		r.copyGitConfig()
	}
	return nil
}

func (r *resolver) redact(path, reason string) {
	r.consult(path)
	if hostfs.IsMissing(path) {
		return
	}
	text, err := untrusted.Read(path)
	if err != nil {
		return
	}
	shown := credential.Redact(text)
	if shown == text {
		return
	}
	loc, err := hostfs.LocateExisting(path)
	outer := r.rules.at(loc.Path)
	if err != nil || outer.Access.hides() {
		return
	}
	r.guardLinks(loc)
	if r.rules[loc.Path].Origin == User {
		return
	}
	rule := newRule(loc, Read, Default, reason+", shown without their secrets")
	rule.Kind = KindRedacted
	rule.Text = shown
	rule.MayVanish = true
	rule.Required = true
	if outer.Access == Cow {
		rule.Access = Cow
	}
	r.rules[loc.Path] = rule
	r.redacted = true
}

// copySettings copies the one file that the tool reads, if it is redacted.
func (r *resolver) copySettings(settings defaults.MovableSettings) {
	for _, file := range settings.Files {
		loc, err := hostfs.LocateExisting(r.host.Path(file))
		if err != nil {
			continue
		}
		if rule := r.rules[loc.Path]; rule.Kind == KindRedacted {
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
	var files []string
	for _, root := range roots {
		files = append(files, gitrepo.ReadConfig(root, r.host.Home).Files...)
	}
	copyName := func(path string) string { return fmt.Sprintf("gitconfig-%d", slices.Index(files, path)) }
	var copies []Copy
	needed := false
	for i, path := range files {
		loc, err := hostfs.LocateExisting(path)
		if err != nil || slices.Contains(files[:i], path) {
			continue
		}
		if r.rules.at(loc.Path).Access.hides() {
			needed = true
			continue
		}
		var text string
		if rule := r.rules[loc.Path]; rule.Kind == KindRedacted {
			text = rule.Text
			needed = true
		} else {
			text, _ = untrusted.Read(path)
		}
		text = gitrepo.ReplaceIncludes(text, func(included string) string {
			return copyName(gitrepo.ExpandPath(included, filepath.Dir(path), r.host.Home))
		})
		copies = append(copies, Copy{Name: copyName(path), Text: text, source: loc.Path})
	}
	if !needed {
		return
	}
	top := Copy{Name: "gitconfig", Text: "[include]\n", Variable: "GIT_CONFIG_GLOBAL"}
	for _, root := range roots {
		top.Text += "\tpath = " + copyName(root) + "\n"
	}
	r.plan.Copies = slices.Concat(r.plan.Copies, copies, []Copy{top})
}

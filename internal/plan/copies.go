package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// A Copy is a tool's settings without their secrets, for a backend that cannot
// show them in their place. A Plan's Copies go into one directory.
type Copy struct {
	Name, Text string
	// Variable, if set, leads the tool to the copy.
	Variable string
}

// movableSettings lists the files that each variable replaces, strongest first.
var movableSettings = []struct {
	variable string
	files    []string
}{
	{"npm_config_userconfig", []string{"$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"}},
	{"PIP_CONFIG_FILE", []string{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf"}},
	{"GOENV", []string{"$GOENV"}},
}

func (r *resolver) copySettings() error {
	isHidden := func(path string) bool { return r.rules.at(path).Access.hides() }
	if !r.redacted && !slices.ContainsFunc(r.globalGitConfig().Files, isHidden) {
		return nil
	}
	for _, settings := range movableSettings {
		for _, listed := range settings.files {
			if loc, err := locateExisting(r.host.place(listed)); err == nil {
				if text, redacted := r.takeText(loc.path); redacted {
					r.plan.Copies = append(r.plan.Copies, Copy{Name: settings.variable, Text: text, Variable: settings.variable})
				}
				break
			}
		}
	}
	r.copyGitConfig()
	return nil
}

// takeText returns the redacted text of the file at a real path, if it has one.
func (r *resolver) takeText(path string) (text string, redacted bool) {
	rule := r.rules[path]
	if rule.Text == nil || !rule.Vital {
		return "", false
	}
	rule.Copied = true
	r.rules[path] = rule
	return *rule.Text, true
}

// copyGitConfig copies the user's config with all that it includes, since git
// gives up at an include that it cannot read.
func (r *resolver) copyGitConfig() {
	tops := []string{r.host.place("$XDG_CONFIG_HOME/git/config"), r.host.place("~/.gitconfig")}
	if named := r.host.place("$GIT_CONFIG_GLOBAL"); named != "" {
		tops = []string{named}
	}
	var files []string
	for _, top := range tops {
		files = append(files, gitrepo.ReadConfig(top, r.host.Home).Files...)
	}
	// git passes over an include that is missing, as that of a hidden file is.
	name := func(path string) string { return fmt.Sprintf("gitconfig-%d", slices.Index(files, path)) }
	var copies []Copy
	needed := false
	for i, path := range files {
		loc, err := locateExisting(path)
		if err != nil || slices.Index(files, path) != i {
			continue
		}
		if r.rules.at(loc.path).Access.hides() {
			needed = true
			continue
		}
		text, redacted := r.takeText(loc.path)
		if needed = needed || redacted; !redacted {
			text, _ = textfile.ReadUntrusted(path)
		}
		copies = append(copies, Copy{Name: name(path), Text: gitrepo.ReplaceIncludes(text, func(included string) string {
			return name(gitrepo.ExpandPath(included, filepath.Dir(path), r.host.Home))
		})})
	}
	if !needed {
		return
	}
	all := Copy{Name: "gitconfig", Text: "[include]\n", Variable: "GIT_CONFIG_GLOBAL"}
	for _, top := range tops {
		all.Text += "\tpath = " + name(top) + "\n"
	}
	r.plan.Copies = append(append(r.plan.Copies, copies...), all)
}

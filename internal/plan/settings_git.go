package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// showGitSettings shows git's global config, with the files that it or the workspace's config includes or names.
func (r *resolver) showGitSettings() {
	var roots []string
	for _, listed := range defaults.GlobalGitConfigs {
		roots = append(roots, r.host.AllPaths(listed, r.homes)...)
	}
	for _, listed := range defaults.GitSettings {
		for _, path := range r.existingPaths(r.host, listed) {
			r.showGitConfig(path, false)
		}
	}
	global := r.globalGitConfig()
	for _, path := range global.Files {
		r.showGitConfig(path, !slices.Contains(roots, path))
	}
	for _, path := range r.namedFiles(*global, r.workspace.Path) {
		r.showNamedByGit(path)
	}

	enclosing, found := hostfs.EnclosingCheckout(r.workspace.Path)
	if !found {
		return
	}
	r.showRepositorySettings(gitrepo.Open(enclosing.Top))
}

// showRepositorySettings shows what a repository names. An earlier command could have made it name anything.
func (r *resolver) showRepositorySettings(checkout gitrepo.Checkout) {
	for _, file := range checkout.ConfigFiles() {
		local := gitrepo.ReadConfig(file, r.host.Home)
		for _, path := range local.Files[1:] {
			if r.mayShow(path, r.isGitConfig) {
				r.showIncluded(path)
			}
		}
		for _, path := range r.namedFiles(local, checkout.Top) {
			if r.mayShow(path, r.hasGitFileName) {
				r.showNamedByGit(path)
			}
		}
	}
	for _, objects := range checkout.Alternates() {
		r.mayShow(objects, func(string) bool { return false })
	}
}

// showIncluded treats a file that a repository's config includes like that config. CI systems keep a token in one.
func (r *resolver) showIncluded(path string) {
	loc, _ := hostfs.Locate(path) // With an error, the path is empty and has no rule.
	isNew := !r.rules.has(loc.Path)
	r.showGitConfig(path, true)
	if rule := r.rules[loc.Path]; isNew && rule.Kind == KindRedacted {
		rule.Kind = KindRedactedConfig
		rule.Required = false
		r.rules[loc.Path] = rule
	}
}

func (r *resolver) showGitConfig(path string, isIncluded bool) {
	r.consult(path)
	if r.isMissing(path) {
		r.keepMissing(path)
		return
	}
	redact := func(text string) (string, []string) { return credential.Redact(text), nil }
	r.showSettings(settingsFile{path: path, reason: "git's settings", redact: redact, byRealPath: isIncluded})

	// In a moved home, a condition that starts at "~" or at the file would no longer match.
	loc, _ := hostfs.Locate(path) // With an error, the path is empty and has no rule.
	rule := r.rules[loc.Path]
	anchored := gitrepo.AnchorConditions(rule.Text, r.plan.Home, filepath.Dir(loc.Path))
	if r.plan.Home != "" && anchored != rule.Text {
		rule.Text = anchored
		rule.Kind = KindRedacted
		r.rules[loc.Path] = rule
	}
}

// keepMissing has a missing file in a closed directory look missing. Git skips that, but gives up at one
// that it may not look for.
func (r *resolver) keepMissing(path string) {
	if r.plan.Home == "" || !paths.Within(path, r.plan.Home) {
		return
	}
	name, _, isNested := strings.Cut(strings.TrimPrefix(path, r.plan.Home+"/"), "/")
	top := r.homeEntries[r.plan.Home][name]
	if isNested && top != nil && top.IsDir() && !IsToolsOwn(name, true) && r.rules.at(path).Closes() {
		rule := Rule{Path: filepath.Clean(path), Access: Deny, Kind: KindAbsent, Reason: "git's settings"}
		rule.MayVanish = true
		r.rules.add(rule)
	}
}

// namedFiles returns the paths in a config's defaults.GitPathKeys. A relative one starts at top.
func (r *resolver) namedFiles(config gitrepo.Config, top string) (found []string) {
	for _, setting := range config.Settings {
		if slices.Contains(defaults.GitPathKeys, setting.Key) {
			found = append(found, gitrepo.ExpandPath(setting.Value, top, r.host.Home))
		}
	}
	return found
}

func (r *resolver) showNamedByGit(path string) {
	if loc, opened := r.show(path, "git's settings name it"); opened && loc.IsDir() {
		// A hook may be a link to a script elsewhere.
		for _, link := range linksIn(loc.Path) {
			r.showLinkedProgram(link)
		}
	}
}

// mayShow reports whether a path that a repository names is open, or plainly git's. If not, a notice says so.
func (r *resolver) mayShow(path string, isGits func(realPath string) bool) bool {
	loc, err := hostfs.LocateExisting(path)
	if err != nil || !r.rules.at(loc.Path).Closes() || isGits(loc.Path) {
		return true
	}
	r.plan.Notices = append(r.plan.Notices, notice.GitSettingsClosed(loc.Path))
	return false
}

func (r *resolver) hasGitFileName(path string) bool {
	return filepath.Dir(path) == r.host.Path("$XDG_CONFIG_HOME/git") ||
		matchesAny(defaults.GitFileNames, filepath.Base(path))
}

func (r *resolver) isGitConfig(path string) bool {
	text, err := untrusted.Read(path)
	return err == nil && gitrepo.HasOnlySections(text, defaults.GitSections)
}

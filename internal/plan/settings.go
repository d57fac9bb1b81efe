package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/plan/shellrc"
)

// maxShellFiles bounds the start-up files that are read, since each may source more.
const maxShellFiles = 200

// A settingsFile is one that a tool needs, and that may hold a secret.
type settingsFile struct {
	path, reason string
	// redact returns the text without its secrets, and their names if it knows them.
	redact func(text string) (shown string, names []string)
	// byRealPath says that the tool does not find the file through HOME, and so not in a moved home.
	byRealPath bool
	// optional says that a backend which cannot hide the secret in a writable directory may run without that.
	optional bool
}

func redactSettingsText(text string) (shown string, names []string) {
	return credential.Redact(text), nil
}

// redactSettings shows tools' settings without their secrets, and makes the Plan's Copies.
func (r *resolver) redactSettings() error {
	if !r.protects() {
		return nil
	}
	r.showShellFiles()
	r.showInheritedSettings()
	for _, settings := range slices.Concat(defaults.Settings, defaults.GitSettings) {
		for _, path := range r.host.AllPaths(settings.Path, r.homes) {
			if !r.isAbsentLogin(defaults.Store{Path: path, Reason: settings.Reason}) {
				r.showSettings(settingsFile{path: path, reason: settings.Reason, redact: redactSettingsText})
			}
		}
	}
	for _, prefix := range r.prefixes {
		r.showSettingsIn(prefix, defaults.PrefixSettings)
	}
	r.plan.cargoConfig = r.host.Path("$CARGO_HOME/config.toml")
	r.showGitSettings()
	r.addCopies()
	return nil
}

// showInheritedSettings shows those in the closed directories above the workspace.
func (r *resolver) showInheritedSettings() {
	inherited := defaults.InheritedSettings
	// Yarn also reads npm's settings from there, and gives up at a file that it cannot read.
	if exists(filepath.Join(r.workspace.Path, "yarn.lock")) {
		inherited = append(slices.Clone(inherited), defaults.Entry{Path: ".npmrc", Reason: "npm's settings"})
	}
	for dir := paths.Parent(r.workspace.Path); !paths.IsRoot(dir); dir = paths.Parent(dir) {
		if r.rules.at(dir).Closes() && !r.holdsHome(dir) || slices.Contains(r.homes, dir) {
			r.showSettingsIn(dir, inherited)
		}
	}
}

func (r *resolver) showSettingsIn(dir string, table []defaults.Entry) {
	for _, settings := range table {
		if path := filepath.Join(dir, settings.Path); !r.isMissing(path) {
			r.showSettings(settingsFile{path: path, reason: settings.Reason, redact: redactSettingsText, byRealPath: true})
		}
	}
}

// showShellFiles shows the shells' start-up files, what they source, and the toolchains that they set up.
func (r *resolver) showShellFiles() {
	scanner := &shellrc.Scanner{Environ: slices.Clone(r.host.Environ)}
	var seen []string
	read := func(path string, byRealPath bool) {
		r.consult(path)
		text := r.showSettings(settingsFile{
			path: path, reason: "the shell's settings", byRealPath: byRealPath, optional: true,
			redact: func(text string) (string, []string) { return credential.RedactShell(path, text) },
		})
		if !slices.Contains(seen, path) {
			seen = append(seen, path)
			scanner.Scan(text)
		}
	}
	scanner.Source = func(path, spelled string) {
		// A toolchain's own scripts are long, and hold none of the user's secrets.
		if len(seen) < maxShellFiles && !r.isInToolchain(path) {
			start := strings.TrimLeft(spelled, `"${`)
			read(path, !strings.HasPrefix(start, "HOME") && !strings.HasPrefix(start, "~"))
		}
	}
	host := r.host
	for _, listed := range defaults.ShellFiles {
		// One file may move the next, by ZDOTDIR.
		host.Environ = scanner.Environ
		for _, path := range r.existingPaths(host, listed) {
			read(path, false)
		}
	}
	if len(scanner.Dirs) > 0 || !slices.Equal(scanner.Environ, r.host.Environ) {
		host.Environ = scanner.Environ
		r.showToolchains(host, scanner.Dirs)
	}
}

// isInToolchain reports whether path lies in a directory that is read-only by default, in a closed one or
// among the host's files.
func (r *resolver) isInToolchain(path string) bool {
	loc, err := hostfs.LocateExisting(path)
	rule := r.rules.at(loc.Path)
	if err != nil || rule.Access != Read || rule.Origin != Default || !rule.IsDir {
		return false
	}
	r.needLinks(loc)
	return !slices.Contains(r.programDirs, rule.Path)
}

// showSettings gives a file a rule if it is closed or holds a secret, and returns the text that a command
// will see. A closed file is shown as it is now, so that a later login does not come in through it.
func (r *resolver) showSettings(file settingsFile) string {
	loc, err := hostfs.LocateExisting(file.path)
	if err != nil || !isGrantable(loc.Path) {
		return ""
	}
	outer := r.rules.at(loc.Path)
	if outer.HasText() {
		r.needLinks(loc)
		return outer.Text
	}
	isClosed := outer.Closes() || outer.Access == Cache && outer.Origin == Default
	if outer.Access.hides() && !isClosed || outer.Closes() && !r.trusts(loc) {
		return ""
	}
	text, err := untrusted.Read(loc.Path)
	if err != nil {
		return ""
	}
	r.needLinks(loc)
	shown, names := file.redact(text)
	if shown == text && !isClosed {
		return text
	}
	r.guardLinks(loc)
	if r.rules[loc.Path].Origin == User {
		return text
	}
	rule := newRule(loc, Read, Default, file.reason)
	rule.Kind = KindReplaced
	rule.Text = shown
	rule.MayVanish = true
	if outer.Access == Cow {
		rule.Access = Cow
	}
	if shown != text {
		rule.Kind = KindRedacted
		rule.Reason += ", shown without their secrets"
		rule.Required = !file.optional
		rule.gitMayAdd = outer.Access == Write
		rule.Secrets = secretsIn(loc.Path, names)
	} else if !file.byRealPath && r.isInMovedHome(loc) {
		rule.Kind = KindRedacted
	}
	r.rules[loc.Path] = rule
	return shown
}

// secretsIn returns a Rule's Secrets.
func secretsIn(path string, names []string) (secrets []string) {
	if len(names) == 0 {
		return []string{path}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		secrets = append(secrets, path+":"+name)
	}
	return secrets
}

package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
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

// toolSettings returns the settingsFile of any tool but git and the shells.
func toolSettings(path, reason string) settingsFile {
	redact := func(text string) (string, []string) { return credential.RedactSettings(text), nil }
	return settingsFile{path: path, reason: reason, redact: redact}
}

// redactSettings shows tools' settings without their secrets, and makes the Plan's Copies.
func (r *resolver) redactSettings() error {
	if !r.protects() {
		return nil
	}
	r.showShellFiles()
	r.showInheritedSettings()
	for _, settings := range defaults.ToolchainSettings {
		for _, path := range r.existingPaths(r.host, settings.Path) {
			r.showSettings(toolSettings(path, settings.Reason))
		}
	}
	for _, settings := range defaults.Settings {
		for _, path := range r.host.AllPaths(settings.Path, r.homes) {
			if !r.isAbsentLogin(defaults.Store{Path: path, Reason: settings.Reason}) {
				r.showSettings(toolSettings(path, settings.Reason))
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
			file := toolSettings(path, settings.Reason)
			file.byRealPath = true
			r.showSettings(file)
		}
	}
}

// showShellFiles shows the shells' start-up files, what they source, and the toolchains that they set up.
func (r *resolver) showShellFiles() {
	scanner := &shellrc.Scanner{Environ: slices.Clone(r.host.Environ)}
	read := func(path string, byRealPath bool) {
		r.consult(path)
		text := r.showSettings(settingsFile{
			path: path, reason: "the shell's settings", byRealPath: byRealPath, optional: true,
			redact: func(text string) (string, []string) { return credential.RedactShell(path, text) },
		})
		if !slices.Contains(r.shellFiles, path) {
			r.shellFiles = append(r.shellFiles, path)
			scanner.Scan(path, text)
		}
	}
	scanner.Source = func(path, spelled string) {
		// A toolchain's own scripts are long, and hold none of the user's secrets.
		if len(r.shellFiles) < maxShellFiles && !r.isInToolchain(path) {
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
	// The shell's frameworks keep the user's own scripts in a directory of this name.
	return !slices.Contains(r.programDirs, rule.Path) && !strings.Contains(loc.Path[len(rule.Path):], "/custom/")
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
	isClosed := outer.Closes() || isDefaultCache(outer)
	if outer.Access.hides() && !isClosed || outer.Closes() && !r.trusts(loc) {
		return ""
	}
	text, err := untrusted.Read(loc.Path)
	if err != nil {
		return ""
	}
	r.needLinks(loc)
	shown, names := redactDecoded(text, file.redact)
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

// redactDecoded applies redact to a text that may be in UTF-16. If it takes something out, the result is in UTF-8.
func redactDecoded(text string, redact func(string) (string, []string)) (shown string, names []string) {
	if strings.Contains(text, "\x00") {
		decoded, _ := textfile.Decode([]byte(text)) // What is no text is searched as it is.
		if shown, names := redact(string(decoded)); shown != string(decoded) {
			return shown, names
		}
	}
	return redact(text)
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

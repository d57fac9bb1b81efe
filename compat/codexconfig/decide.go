// Package codexconfig chooses Codex's sandbox_mode, and keeps it in a managed block of
// config.toml, for a daemon that launches Codex.
package codexconfig

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/semver"
)

// A Mode is a value of sandbox_mode.
type Mode string

// The modes that are chosen.
const (
	// WorkspaceWrite always comes with network access.
	WorkspaceWrite Mode = "workspace-write"
	// FullAccess turns Codex's own sandbox off.
	FullAccess Mode = "danger-full-access"
)

// A System is an operating system, named as by GOOS.
type System string

// The systems. Any other is treated as Linux is.
const (
	Linux   System = "linux"
	MacOS   System = "darwin"
	Windows System = "windows"
)

var otherSystems = []System{
	"aix", "android", "dragonfly", "freebsd", "illumos", "netbsd", "openbsd", "plan9", "solaris",
}

// UnmarshalText accepts the names of Go and Node, and "macos", in any letter case.
func (s *System) UnmarshalText(text []byte) error {
	name := System(strings.ToLower(string(text)))
	aliases := map[System]System{"macos": MacOS, "win32": Windows, "sunos": "solaris"}
	name = cmp.Or(aliases[name], name)
	if name != Linux && name != MacOS && name != Windows && !slices.Contains(otherSystems, name) {
		return fmt.Errorf("%.80q is no system; write linux, macos, windows, "+
			"or another name of Go's, such as freebsd", text)
	}
	*s = name
	return nil
}

// Options describe the Codex that is about to be launched.
type Options struct {
	// File is its config.toml. Empty means the one in $CODEX_HOME, or else in ~/.codex.
	File string
	// System is empty for this one.
	System System
	// Version is as `codex --version` prints it, or just the number. Empty is unknown.
	Version string
	// FixedVersion is for a caller who has seen an old Codex ignore network_access on macOS, and
	// names the first that honours it. Empty means that every Codex does, as the current one does.
	FixedVersion string
	// Wrapped says that cordon, a VM or a container bounds the whole agent. On Windows it changes nothing.
	Wrapped bool
	// Args are Codex's, of which -c and --config matter on Windows.
	Args []string
}

// A Decision is a Mode, and what a person needs to know about it.
type Decision struct {
	Mode   Mode   `json:"sandbox_mode"`
	Reason string `json:"reason"`
	// Warning is to be shown. FullAccess always has one, with the reason, the version, the path and a hint.
	// So does a Mode that allows more than the file did.
	Warning string `json:"warning,omitempty"`
	File    string `json:"file"`
	// Changed says that Ensure wrote the file.
	Changed bool `json:"changed"`
}

// decide takes the file's text, or else why that cannot be read.
func (o Options) decide(text []byte, readErr error) Decision {
	d := Decision{Mode: WorkspaceWrite, File: o.File}
	var hint string // It is set where Codex must run without its sandbox, and says how to avoid that.
	switch system := cmp.Or(o.System, System(runtime.GOOS)); {
	case system == Windows:
		switch found := strongest(settingInFile(text, readErr), settingInArgs(o.Args)); found.state {
		case absent:
			d.Reason = "windows.sandbox is not set, so Codex has no sandbox on Windows"
			hint = `set windows.sandbox to "elevated", "unelevated" or "mxc"`
		case native:
			d.Reason = "Codex has a sandbox on Windows, since " + found.why
		case undecidable:
			d.Reason = "Codex may have a sandbox on Windows, since " + found.why
		}
	case o.Wrapped:
		d.Reason = "the whole agent is said to be wrapped in another sandbox"
		hint = "let only the wrapped Codex read this file, or choose again without --wrapped"
	case system != MacOS, o.FixedVersion == "":
		d.Reason = "Codex's own sandbox works on " + string(system)
	case semver.Compare(versionIn(o.Version), versionIn(o.FixedVersion)) >= 0:
		d.Reason = "from " + o.FixedVersion + " on, Codex's Seatbelt profile honours network_access"
	default:
		d.Reason = "before " + o.FixedVersion + ", Codex's Seatbelt profile is said to ignore network_access, " +
			"which breaks DNS"
		hint = "upgrade Codex to " + o.FixedVersion + ", or run it under `cordon agent codex`"
	}
	var warnings []string
	var document table
	if hint != "" {
		d.Mode = FullAccess
		warnings = append(warnings, fmt.Sprintf("sandbox_mode is %s in %s (Codex version: %s): %s; %s",
			d.Mode, o.File, cmp.Or(strings.TrimSpace(o.Version), "unknown"), d.Reason, hint))
	} else if readErr == nil && toml.Unmarshal(text, &document) == nil && document[profileKey] != nil {
		warnings = append(warnings, fmt.Sprintf("%s sets %s, which Codex takes in the place of sandbox_mode; "+
			"remove it if %s is to hold", o.File, profileKey, d.Mode))
	}
	if lifted := liftedBy(d.Mode, text); len(lifted) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s said %s, and the managed block loosens that to %s; "+
			"if that was meant, put it back, and do not run codex-config on this file",
			o.File, strings.Join(lifted, " and "), d.Mode.describe()))
	}
	d.Warning = strings.Join(warnings, "; also, ")
	return d
}

func (m Mode) describe() string {
	if m == WorkspaceWrite {
		return string(m) + " with the network"
	}
	return string(m)
}

// versionIn returns a version as package semver takes it, or "", which is less than all.
func versionIn(text string) string {
	match := regexp.MustCompile(`(?:^|[\s-])v?(\d+\.\d+\S*)`).FindStringSubmatch(text)
	if match == nil || !semver.IsValid("v"+match[1]) {
		return ""
	}
	return "v" + match[1]
}

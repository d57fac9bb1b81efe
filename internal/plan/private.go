package plan

import (
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/landlock"
)

func (r *resolver) addPrivateDirs() {
	r.addPrivate(defaults.SharedMemory)
	if r.host.LandlockABI < landlock.ABIUnixPaths {
		r.addPrivate(defaults.RunDir)
	}
	if r.isPlain() {
		return
	}
	for _, dir := range defaults.PrivateDirs {
		r.addPrivate(dir)
	}
	variables := defaults.Systems[string(r.host.System)].PrivateVariables
	if variables == nil {
		variables = defaults.PrivateVariables
	}
	for _, variable := range variables {
		path := r.host.Path(variable.Path)
		// A directory inside a writable one is the project's own, and may hold its files.
		loc, err := hostfs.LocateDir(path)
		if err == nil && r.rules.at(loc.Path).Access != Write && !slices.Contains(r.homes, loc.Path) {
			r.addPrivate(defaults.Entry{Path: path, Reason: variable.Reason})
		}
	}
}

func (r *resolver) addPrivate(dir defaults.Entry) {
	loc, err := hostfs.LocateDir(dir.Path)
	if err == nil && !r.rules.has(loc.Path) && isGrantable(loc.Path) {
		r.grant(loc, newRule(loc, Private, Default, dir.Reason))
	}
}

// showNeededPaths shows, read-only, what a command needs and a private or closed directory would hide.
func (r *resolver) showNeededPaths() {
	r.showNeeded(r.host.Home, "the home folder")
	r.showNeeded(r.host.Dir, "the working folder")
	if r.rules.at(r.dir.Path).Closes() {
		r.show(r.dir.Path, "the working folder")
	}
	for _, dir := range filepath.SplitList(r.host.Variable("PATH")) {
		r.showNeeded(dir, "a folder of PATH")
	}
	for _, settings := range defaults.CopiedSettings {
		r.showNeeded(r.host.Variable(settings.Variable), "settings that a variable names")
	}
	if config := r.host.Variable("GIT_CONFIG_GLOBAL"); config != "" {
		for _, file := range gitrepo.ReadConfig(config, r.host.Home).Files {
			r.showNeeded(file, "settings that a variable names")
		}
	}
	for _, entry := range defaults.NeededPaths {
		r.showNeeded(entry.Path, entry.Reason)
	}
}

func (r *resolver) showNeeded(path, reason string) {
	loc, err := hostfs.LocateExisting(path)
	if err != nil {
		return
	}
	r.needLinks(loc)
	if r.rules.at(loc.Path).Access == Private && !r.rules.has(loc.Path) {
		r.rules.add(newRule(loc, Read, Default, reason))
	}
}

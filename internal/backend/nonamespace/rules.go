package nonamespace

import (
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/landlock"
)

const (
	read      = landlock.ReadFile | landlock.ReadDir
	write     = read | landlock.Write
	useDevice = landlock.ReadFile | landlock.WriteFile | landlock.IoctlDev
)

// ruleset returns what p's kernel can enforce of p's rules on files.
func ruleset(p *plan.Plan) landlock.Ruleset {
	set := landlock.Ruleset{
		HandledFS: landlock.ReadFile | landlock.Write | landlock.IoctlDev | landlock.ResolveUnix,
		Scoped:    landlock.AllScopes,
	}
	if !p.HostNetwork {
		// No port is granted: the supervisor binds and connects the sockets that it has made.
		set.HandledNet = landlock.AllTCP | landlock.AllUDP
	}
	allow := func(path string, access landlock.FS, except ...string) {
		set.Paths = append(set.Paths, landlock.PathRule{
			Path:      rawtext.String(path),
			Access:    access,
			Except:    rawtext.Convert[rawtext.String](except),
			NoLinks:   true,
			IfMissing: landlock.MissingIsFine,
		})
	}
	unlisted := unlistable(p)
	if len(unlisted) > 0 {
		set.HandledFS |= landlock.ReadDir
		allow("/", landlock.ReadDir, unlisted...)
	}
	hidden := pathsOf(p.Rules, func(rule plan.Rule) bool { return rule.Hides() && !p.Rules.InWritable(rule.Path) })
	hidden = append(hidden, "/dev")
	for _, rule := range p.Rules {
		isRoot := paths.IsRoot(rule.Path)
		switch {
		case rule.Path == plan.Terminals:
			allow(rule.Path, useDevice)
			allow("/dev/ptmx", useDevice)
		case rule.Kind == plan.KindDevice:
			allow(rule.Path, useDevice)
		case rule.Kind == plan.KindSocket:
			allow(rule.Path, landlock.ResolveUnix)
		case isShared(p, rule):
			allow(rule.Path, landlock.MakeSock)
		case rule.Access == plan.Write && isRoot:
			allow("/", accessInWritable(p, rule), "/dev", "/proc", "/sys")
			allow("/", landlock.ReadFile, "/dev")
		case rule.Access == plan.Write:
			allow(rule.Path, accessInWritable(p, rule))
		case rule.Hides(), rule.Kind == plan.KindHostSocket, rule.Kind == plan.KindAbsent,
			rule.Kind == plan.KindState && rule.Access != plan.Read:
			// These get no grant.
		case isRoot:
			allow("/", landlock.ReadFile, hidden...)
		case p.Rules.At(filepath.Dir(rule.Path)).Hides() || paths.Within(rule.Path, "/dev"):
			allow(rule.Path, landlock.ReadFile, beneath(rule.Path, hidden)...)
			allow(rule.Path, landlock.ReadDir, beneath(rule.Path, unlisted)...)
		}
	}
	for _, device := range defaults.StandardDevices {
		allow(device, useDevice)
	}
	if writesProc(p) {
		allow("/proc", landlock.WriteFile)
	}
	set, _ = set.Fit(p.LandlockABI) // The filter and backend.Table account for what does not fit.
	return set
}

// writesProc is for the flags that need uid_map and mem in /proc. Root would get the kernel's settings with them.
func writesProc(p *plan.Plan) bool { return (p.AllowUserns || p.AllowPtrace) && p.Caller.UID != 0 }

// accessInWritable leaves the binding of sockets to the kernel, even where the supervisor performs all other writes.
func accessInWritable(p *plan.Plan, rule plan.Rule) landlock.FS {
	if isGranted(p, rule) {
		return write
	}
	return read | landlock.MakeSock
}

// isGranted reports whether Landlock is to let the command write a rule's path. It cannot spare a guard in
// there, so the supervisor performs the writes in a directory that has one, or that may get one.
func isGranted(p *plan.Plan, rule plan.Rule) bool {
	if rule.Access != plan.Write || !p.HasListener || rule.Kind == plan.KindState {
		return rule.Access == plan.Write
	}
	isInside := func(path string) bool { return paths.Within(path, rule.Path) }
	restricts := func(inner plan.Rule) bool { return isInside(inner.Path) && p.Restricts(inner) }
	mayGetGuards := p.Named && rule.IsDir || slices.ContainsFunc(p.Watch.SetAside, isInside)
	return !p.Rules.InWritable(rule.Path) && !mayGetGuards && !slices.ContainsFunc(p.Rules, restricts)
}

// isShared reports whether the command may have entries of its own in a rule's directory, as in /tmp.
func isShared(p *plan.Plan, rule plan.Rule) bool { return p.HasListener && rule.IsSharedTemp() }

// unlistable returns the directories that the user denied. To keep one from being
// listed, Landlock must do so for those above it too, which is too high a price
// for a default.
func unlistable(p *plan.Plan) []string {
	return pathsOf(p.Rules, func(rule plan.Rule) bool {
		return rule.Access == plan.Deny && rule.Origin == plan.User && rule.IsDir && !p.Rules.InWritable(rule.Path)
	})
}

func pathsOf(rules plan.Rules, wanted func(plan.Rule) bool) (found []string) {
	for _, rule := range rules {
		if wanted(rule) {
			found = append(found, rule.Path)
		}
	}
	return found
}

func beneath(dir string, list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(path string) bool { return !paths.Within(path, dir) })
}

package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
)

// A Tightening is what must change in a running sandbox to take it from one Plan to the next.
type Tightening struct {
	Add Rules
	// Show holds the settings that have appeared in the sandbox's own home directory.
	Show Rules
	// Renew holds the rules whose Text has changed.
	Renew Rules
	// Drop lists the guards whose files are gone.
	Drop []string
}

// Tighten returns p with the restrictions and routes of fresh, a later Plan for
// the same workspace. Of fresh's grants it takes only settings.
func (p *Plan) Tighten(fresh *Plan) (*Plan, Tightening) {
	var change Tightening
	rules := ruleSet{}
	for _, rule := range p.Rules {
		isGuard := rule.Access == Read && rule.MayVanish && !rule.HasText() && p.Rules.InWritable(rule.Path)
		if isGuard && hostfs.IsMissing(rule.Path) {
			change.Drop = append(change.Drop, rule.Path)
		} else {
			rules[rule.Path] = rule
		}
	}
	for _, rule := range fresh.Rules {
		current := rules.at(rule.Path)
		// On the host's network, the host's list of sockets includes those that the sandbox bound.
		mayBeOwnSocket := rule.Kind == KindHostSocket && p.HostNetwork && current.Access == Write
		switch {
		case rule.tightens(current) && !mayBeOwnSocket:
			rule.MayVanish = true
			if rule.Kind == KindSettings && !p.Mediated {
				rule.Kind = KindOrdinary
			}
			rules[rule.Path] = rule
			change.Add = append(change.Add, rule)
		case fresh.isNewSettings(rule, current):
			rules[rule.Path] = rule
			change.Show = append(change.Show, rule)
		case rule.HasText() && current.HasText() && rule.Text != current.Text && !rule.Access.Writable():
			rules[rule.Path] = rule
			change.Renew = append(change.Renew, rule)
		}
	}
	next := *p
	next.Rules = rules.sorted()
	next.Pins = fresh.Pins
	next.Watch = fresh.Watch
	next.Routes = fresh.Routes
	next.envRules = fresh.envRules
	next.hasGlobs = fresh.hasGlobs
	// A directory stays writable even if fresh no longer grants it, so its paths are still set aside.
	earlier := slices.DeleteFunc(slices.Clone(p.Watch.SetAside), func(path string) bool {
		return fresh.Rules.InWritable(path) || hostfs.IsMissing(filepath.Dir(path))
	})
	next.Watch.SetAside = slices.Concat(earlier, fresh.Watch.SetAside)
	return &next, change
}

// isNewSettings reports whether a rule of p shows settings where a sandbox so far has its own home directory.
func (p *Plan) isNewSettings(rule, current Rule) bool {
	return rule.HasText() && current.Access == OwnHome && holdsEntry(rule.Path, p.Home, p.Rules.At)
}

// tightens reports whether r takes something away from the rule that decides its path now.
func (r Rule) tightens(current Rule) bool {
	switch {
	case r.Kind == KindAbsent, r.Closes(), r.Access.Writable(), current.Access.hides():
		return false
	case r.Access == Deny:
		return true
	case r.HasText():
		return !current.HasText()
	default:
		return current.Access == Write
	}
}

// ForCommand returns p with another command's working directory and environment. dir is as the
// caller spelled it, and realDir is its real path. more adds to the variables of p's Policy.
func (p *Plan) ForCommand(dir, realDir string, environ []string, more policy.Env) (*Plan, error) {
	if rule := p.Rules.At(realDir); rule.Access == Deny {
		return nil, deniedDirError(realDir, rule)
	}
	command := *p
	command.Dir = realDir
	command.Notices = nil
	if err := command.setEnvironment(p.envRules.With(more), environ, dir, realDir); err != nil {
		return nil, err
	}
	if p.HostTemp {
		return &command, nil
	}
	// A directory that only this caller names was not made private, so the sandbox's own takes its place.
	for _, variable := range defaults.PrivateVariables {
		name := strings.TrimPrefix(variable.Path, "$")
		value := command.Variable(name)
		original := p.Variable(name)
		isWritable := filepath.IsAbs(value) && p.Rules.At(filepath.Clean(value)).Access == Write
		if value == "" || value == original || isWritable || slices.Contains(command.Given, name) {
			continue
		}
		command.Env = env.Unset(command.Env, name)
		if original != "" {
			command.Env = env.Set(command.Env, name, original)
		}
	}
	return &command, nil
}

// Sources are the files that a Plan's restrictions were resolved from. While none of them changes,
// the restrictions stay the same, except for globs, host sockets and other users' credentials.
type Sources struct {
	// Searched directories matter by their subdirectories and their .git, and Listed ones by every entry.
	Searched, Listed []string
	// Paths matter by themselves, and by the directories that lead to them.
	Paths []string
}

// HasGlobs reports whether a rule may come to match anywhere, and not just at Sources.
func (p *Plan) HasGlobs() bool { return p.hasGlobs }

// Sources returns the Sources of a Plan that was resolved with Options.Named.
func (p *Plan) Sources() Sources {
	w := p.Watch
	s := Sources{
		Searched: slices.Concat(w.Roots, w.Searched, w.GitDirs),
		Paths:    slices.Concat(w.Absent, w.Present, w.SetAside, w.Consulted, p.Pins),
	}
	for _, rule := range p.Rules[1:] {
		if rule.Closes() {
			continue
		}
		s.Paths = append(s.Paths, rule.Path)
		if rule.IsDir && rule.MayVanish && !rule.Access.Writable() {
			s.Listed = append(s.Listed, rule.Path)
		}
	}
	for _, gitDir := range w.GitDirs {
		s.Paths = append(s.Paths, filepath.Join(gitDir, "index"))
		for _, parent := range []string{filepath.Join(gitDir, "worktrees"), filepath.Join(gitDir, "modules")} {
			s.Searched = append(s.Searched, parent)
			// A git directory that is still being made is not among GitDirs yet.
			entries, _ := os.ReadDir(parent) // Most repositories have neither directory.
			for _, entry := range entries {
				s.Searched = append(s.Searched, filepath.Join(parent, entry.Name()))
			}
		}
	}
	return s
}

// consult notes, for Sources, a path that may come to need a rule, by its own name and by its real one.
func (r *resolver) consult(path string) {
	if !r.options.Named {
		return
	}
	r.plan.Watch.Consulted = append(r.plan.Watch.Consulted, path)
	if loc, err := hostfs.Locate(path); err == nil && loc.Path != path {
		r.plan.Watch.Consulted = append(r.plan.Watch.Consulted, loc.Path)
	}
}

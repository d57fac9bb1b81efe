package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/glob"
	"github.com/cordon-sandbox/cordon/policy"
)

// consult notes a path that may come to need a rule, by its own name and by its real one.
func (r *resolver) consult(path string) {
	if !r.options.Named {
		return
	}
	r.plan.Watch.Consulted = append(r.plan.Watch.Consulted, path)
	if loc, err := locate(path); err == nil && loc.path != path {
		r.plan.Watch.Consulted = append(r.plan.Watch.Consulted, loc.path)
	}
}

// A Tightening is the way from a running sandbox's Plan to its next.
type Tightening struct {
	Add Rules
	// Renew holds the rules whose Text has changed.
	Renew Rules
	// Drop lists the guards whose files are gone.
	Drop []string
}

// Tighten returns p with the restrictions and routes of fresh, a later Plan for
// the same workspace.
func (p *Plan) Tighten(fresh *Plan) (next *Plan, t Tightening) {
	rules := ruleSet{}
	for _, rule := range p.Rules {
		if rule.Access == Read && rule.Fleeting && rule.Text == nil && p.Rules.InWritable(rule.Path) && isMissing(rule.Path) {
			t.Drop = append(t.Drop, rule.Path)
		} else {
			rules[rule.Path] = rule
		}
	}
	for _, rule := range fresh.Rules {
		// On the host's network, the socket may be one that the sandbox bound.
		if now := rules.at(rule.Path); rule.tightens(now) && (!rule.HostSocket || !p.HostNetwork || now.Access != Write) {
			rule.Fleeting = true
			rules[rule.Path], t.Add = rule, append(t.Add, rule)
		} else if rule.Text != nil && now.Text != nil && *rule.Text != *now.Text && !rule.Access.Writable() {
			rules[rule.Path], t.Renew = rule, append(t.Renew, rule)
		}
	}
	next = new(*p)
	next.Rules, next.Pins, next.Watch, next.Routes, next.asked = rules.sorted(), fresh.Pins, fresh.Watch, fresh.Routes, fresh.asked
	// A directory stays writable even if fresh no longer grants it.
	kept := slices.DeleteFunc(slices.Clone(p.Watch.SetAside), func(path string) bool {
		return fresh.Rules.InWritable(path) || isMissing(filepath.Dir(path))
	})
	next.Watch.SetAside = slices.Concat(kept, fresh.Watch.SetAside)
	return next, t
}

// tightens reports whether r takes something away from the rule that decides its path now.
func (r Rule) tightens(now Rule) bool {
	switch {
	case r.Absent, r.Access.Writable(), now.Access.hides():
		return false
	case r.Access == Deny:
		return true
	case r.Text != nil:
		return now.Text == nil
	default:
		return now.Access == Write
	}
}

// ForCommand returns p with another command's working directory and environment. dir
// is as the caller spelled it, and resolved is its real path.
func (p *Plan) ForCommand(dir, resolved string, environ []string, asked policy.Env) (*Plan, error) {
	if rule := p.Rules.At(resolved); rule.Access == Deny {
		return nil, fmt.Errorf("the working folder %s is denied (%s: %s); start elsewhere with -C", resolved, rule.Path, rule.Reason)
	}
	r := &resolver{policy: p.asked, host: Host{Dir: dir}, options: Options{Environ: environ}, plan: *p, dir: location{path: resolved}, redirects: p.redirects}
	if asked.Set != nil || asked.Pass != nil {
		r.policy = policy.Policy{Preset: p.asked.Preset, Allow: p.asked.Allow, Env: p.asked.Env}.Merge(policy.Policy{Env: asked})
	}
	r.plan.Dir, r.plan.Notices = resolved, nil
	if err := r.buildEnvironment(); err != nil {
		return nil, err
	}
	// A directory that only this caller names was not made private.
	for _, variable := range privateVariables {
		name := variable.path[1:]
		value, first := r.plan.Variable(name), p.Variable(name)
		if p.HostTemp || value == "" || value == first || slices.Contains(r.plan.Given, name) || filepath.IsAbs(value) && p.Rules.At(filepath.Clean(value)).Access == Write {
			continue
		}
		r.plan.Env = slices.DeleteFunc(r.plan.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if first != "" {
			r.plan.Env = append(r.plan.Env, name+"="+first)
		}
	}
	return &r.plan, nil
}

// Sources are the files that a Plan's restrictions were resolved from. While none
// changes, neither do those, but for host sockets and other users' credentials.
type Sources struct {
	// Searched directories matter by their subdirectories and their .git, and Listed ones by every entry.
	Searched, Listed []string
	// Paths matter by themselves, and by the directories that lead to them.
	Paths []string
}

// HasGlobs reports whether a rule may come to match anywhere, and not just at Sources.
func (p *Plan) HasGlobs() bool {
	return p.asked.Preset == policy.PresetStrict || slices.ContainsFunc(slices.Concat(p.asked.Files.Read, p.asked.Files.Deny), glob.IsPattern)
}

// Sources lists p's.
func (p *Plan) Sources() (s Sources) {
	w := p.Watch
	s.Searched, s.Paths = slices.Concat(w.Roots, w.Searched, w.GitDirs), slices.Concat(w.Absent, w.Present, w.SetAside, w.Consulted, p.Pins)
	for _, rule := range p.Rules[1:] {
		if s.Paths = append(s.Paths, rule.Path); rule.IsDir && rule.Fleeting && !rule.Access.Writable() {
			s.Listed = append(s.Listed, rule.Path)
		}
	}
	for _, gitDir := range w.GitDirs {
		s.Paths = append(s.Paths, filepath.Join(gitDir, "index"))
		for _, family := range []string{filepath.Join(gitDir, "worktrees"), filepath.Join(gitDir, "modules")} {
			s.Searched = append(s.Searched, family)
			// One that is being made is no git directory yet.
			members, _ := os.ReadDir(family) // most have none
			for _, member := range members {
				s.Searched = append(s.Searched, filepath.Join(family, member.Name()))
			}
		}
	}
	return s
}

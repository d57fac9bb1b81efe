package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A Grant is a path that a running sandbox takes on.
type Grant struct {
	// Rules starts with that of the path itself. The others are for what lies beneath it.
	Rules Rules
	// Pins and SetAside are those beneath it.
	Pins, SetAside []string
}

// GrantFrom returns what p lacks for an access to a real path. fresh is a later Plan, whose Policy grants that.
// The Grant has no rules if nothing is lacking.
func (p *Plan) GrantFrom(fresh *Plan, path string, access Access) (Grant, error) {
	current := p.Rules.At(path)
	if current.Access == Write || current.Access == Read && access == Read && !current.HasText() {
		return Grant{}, nil
	}
	if rule := fresh.Rules.At(path); rule.Access != access || rule.Path != path {
		return Grant{}, fmt.Errorf("a stricter rule holds there (%s)", rule.Reason)
	}
	if err := p.checkGrant(path, access); err != nil {
		return Grant{}, fmt.Errorf("%w; start a sandbox with the flag", err)
	}
	isOutside := func(other string) bool { return !paths.Within(other, path) }
	g := Grant{
		Rules:    slices.DeleteFunc(slices.Clone(fresh.Rules), func(rule Rule) bool { return isOutside(rule.Path) }),
		Pins:     slices.DeleteFunc(slices.Clone(fresh.Pins), isOutside),
		SetAside: slices.DeleteFunc(slices.Clone(fresh.Watch.SetAside), isOutside),
	}
	for i, rule := range g.Rules {
		if rule.Access.Writable() && rule.Access != Write {
			return Grant{}, fmt.Errorf("it holds %s (%s); start a sandbox with the flag", rule.Path, rule.Reason)
		}
		g.Rules[i].Late = true
		// Only the settings that were guarded from the start can be written, and held back.
		if rule.Kind == KindSettings {
			g.Rules[i].Kind = KindOrdinary
		}
	}
	return g, nil
}

// checkGrant refuses a path whose grant would lift or cover what the sandbox was built with.
func (p *Plan) checkGrant(path string, access Access) error {
	current := p.Rules.At(path)
	isOpenable := current.Closes() || current.Access == Private || current.Access == Read && !current.HasText()
	switch {
	case access == Write && len(p.Reviewed) > 0:
		return errors.New("--review holds back only the writes that it knew of at the start")
	case p.IsTooWide(path):
		return errors.New("it holds a home folder")
	case p.Rules.InWritable(path), !isOpenable, current.Access == Private && current.Path == path:
		return fmt.Errorf("its rule is fixed while the sandbox runs (%s)", current.Reason)
	}
	for _, rule := range p.Rules {
		if paths.Within(rule.Path, path) && rule.Access.Writable() {
			return fmt.Errorf("it holds %s, which the sandbox is using", rule.Path)
		}
	}
	return nil
}

// With returns p with g's rules in place of its own for that path.
func (p *Plan) With(g Grant) *Plan {
	rules := ruleSet{}
	for _, rule := range p.Rules {
		if !paths.Within(rule.Path, g.Rules[0].Path) {
			rules[rule.Path] = rule
		}
	}
	for _, rule := range g.Rules {
		rules[rule.Path] = rule
	}
	next := *p
	next.Rules = rules.sorted()
	next.Pins = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Pins, g.Pins))))
	next.Watch.SetAside = slices.Concat(p.Watch.SetAside, g.SetAside)
	return &next
}

//go:build cgo

package nonamespace

import (
	"errors"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// CheckGrant implements backend.Granter. A Landlock domain cannot grow, so the mediator performs what is granted.
func (s *sandbox) CheckGrant(p *plan.Plan, g plan.Grant) error {
	needsReads := p.Rules.At(g.Rules[0].Path).Hides() ||
		slices.ContainsFunc(g.Rules, func(rule plan.Rule) bool { return rule.Hides() || rule.HasText() })
	switch {
	case s.landlock == nil:
		return errors.New("without a listener, the landlock backend's paths are fixed at the start")
	case needsReads && !s.traps.Reads:
		return errors.New("this run of the landlock backend can show no more files; a named sandbox can")
	default:
		return nil
	}
}

// Grant implements backend.Granter.
func (s *sandbox) Grant(p *plan.Plan, g plan.Grant) error {
	return s.home.Link(p, g.Rules[0].Path, s.info.Homes)
}

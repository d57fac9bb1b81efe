package supervisor

import (
	"cmp"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/workspace/pnpm"
)

// pnpmStore has node_modules name the sandbox's store while any command runs, and the host's otherwise.
// If a change fails, pnpm itself says what differs.
type pnpmStore struct {
	mu       sync.Mutex
	commands int
	outside  string
}

// enter comes before a command, and leave after it.
func (s *pnpmStore) enter(c preparedCommand) (leave func()) {
	p, inside := c.plan, env.Get(c.command.Env, defaults.PnpmStore)
	if p == nil || p.PnpmStore == "" || inside == "" ||
		p.Rules.At(p.Workspace+"/node_modules").Access != plan.Write || len(p.Reviewed) > 0 {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commands++
	if old, _ := pnpm.ReplaceStore(p.Workspace, func(string) string { return inside }); old != inside {
		s.outside = old
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.commands--; s.commands > 0 {
			return
		}
		_, _ = pnpm.ReplaceStore(p.Workspace, func(current string) string {
			if current != inside {
				return current
			}
			if paths.Within(s.outside, p.Redirected) {
				return p.PnpmStore
			}
			return cmp.Or(s.outside, p.PnpmStore)
		})
	}
}

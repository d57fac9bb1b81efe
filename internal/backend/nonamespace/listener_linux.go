//go:build cgo

package nonamespace

import (
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func trapsOf(p *plan.Plan) seccomp.Traps {
	return seccomp.Traps{Denials: p.Denials, Sockets: socketTraps(p)}
}

func (s *sandbox) Traps() seccomp.Traps { return s.traps }

func (s *sandbox) Handlers() (handlers []notify.Handler) {
	if s.network != nil {
		handlers = append(handlers, s.network.Handlers()...)
	}
	return handlers
}

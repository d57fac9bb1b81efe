//go:build cgo

package nonamespace

import (
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func trapsOf(p *plan.Plan) seccomp.Traps {
	return seccomp.Traps{Denials: p.Denials}
}

func (s *sandbox) Traps() seccomp.Traps { return s.traps }

func (s *sandbox) Handlers() (handlers []notify.Handler) {
	return handlers
}

//go:build cgo

package nonamespace

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/mediate/processes"
	"github.com/cordon-sandbox/cordon/internal/mediate/sysv"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func trapsOf(p *plan.Plan) seccomp.Traps {
	traps := seccomp.Traps{Denials: p.Denials, Sockets: socketTraps(p)}
	if p.HasListener {
		traps.Writes, traps.Metadata, traps.IPC = true, true, true
		traps.Connects, traps.Liftable = !p.HostNetwork, true
		traps.Signals = p.LandlockABI < landlock.ABIScopes
		// A command reads its drafts, and files that the host replaces. A named sandbox may come to have any rule.
		needsReads := func(rule plan.Rule) bool {
			return rule.Kind == plan.KindSettings && !rule.IsPointer() || p.ShowsFile(rule)
		}
		traps.Reads = p.NeedsEveryRead() || p.Named || slices.ContainsFunc(p.Rules, needsReads)
	}
	return traps
}

func (s *sandbox) Traps() seccomp.Traps { return s.traps }

func (s *sandbox) Handlers() (handlers []notify.Handler) {
	if s.traps.IPC {
		handlers = append(handlers, sysv.Handler(s.noteLeftover))
	}
	if s.traps.Signals {
		handlers = append(handlers, processes.SignalHandler(processes.Tree(s.reaper)))
	}
	if s.network != nil {
		handlers = append(handlers, s.network.Handlers()...)
	}
	return handlers
}

//go:build cgo

package nonamespace

import (
	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/mediate/sockets"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp"
)

func socketTraps(p *plan.Plan) seccomp.SocketTraps {
	if p.HostNetwork || !p.HasListener {
		return seccomp.SocketTraps{}
	}
	return sockets.Traps(p.LandlockABI)
}

// openNetwork gives the sandbox a loopback, if its filter has the traps for one.
func (s *sandbox) openNetwork(p *plan.Plan) {
	if !s.traps.Sockets.Loopback {
		return
	}
	s.network = sockets.New(sockets.Sandbox{
		LandlockABI:     p.LandlockABI,
		IsWritable:      func(path string) bool { return s.Access(p, path) == plan.Write },
		IsAllowedSocket: func(path string) bool { return p.Rules.At(path).Kind == plan.KindSocket },
	})
}

// Loopback implements backend.Networked.
func (s *sandbox) Loopback() backend.Loopback {
	if s.network == nil {
		return nil
	}
	return backend.Network(s.network)
}

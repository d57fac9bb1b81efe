package router

import (
	"net"
	"net/netip"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/names"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// A Network is a Loopback on which the host can stand in for any address, and for a name server.
type Network interface {
	Loopback
	ListenPacket(netip.AddrPort) (net.PacketConn, error)
}

// serveDirect serves the programs that know no proxy. If that fails they reach nothing, which breaks no rule.
func (r *Router) serveDirect(routes plan.Routes) {
	inside, ok := r.inside.(Network)
	if !ok || routes.HostLookups {
		return
	}
	if r.table.Load() == nil {
		r.answerLookups(inside)
	}
	if len(routes.Hosts.Allow) == 0 {
		return
	}
	published := routes.Published()
	r.table.Load().ListenAhead(names.HostsFile, func(at netip.AddrPort) bool {
		port := at.Port()
		isForwarded := routes.Forward[port] != nil && hostrule.Host{Addr: at.Addr()}.IsLocalhost()
		return isForwarded || port == routes.ProxyPort || slices.Contains(published, port)
	})
}

func (r *Router) answerLookups(inside Network) {
	table := &names.Table{Rules: r.gate.Rules, MayAsk: r.gate.MayAskAbout, Refused: r.refuseLookup}
	table.Listen = func(at netip.AddrPort) error {
		listener, err := r.listenInside(at)
		if err != nil {
			logrus.WithError(err).Debugf("listening at %v", at)
			return err
		}
		r.proxy.ServeDirect(listener, func() hostrule.Target { return table.Target(at) })
		return nil
	}
	r.nameServer, table.Search = names.ReadResolver(names.ResolverFile)
	r.table.Store(table)
	conn, err := inside.ListenPacket(r.nameServer)
	if err != nil {
		logrus.WithError(err).Debugf("answering lookups at %v", r.nameServer)
		return
	}
	r.lookups = conn
	go table.Serve(conn)
}

func (r *Router) refuseLookup(name string, denied bool) {
	event := report.Event{Op: report.Lookup, Target: name}
	if !denied {
		event.Allow = []string{"--allow-host", name}
	}
	r.recorder.Record(event)
}

// Serves reports whether the Router stands in for an address, so that a connection there is no denial.
func (r *Router) Serves(at netip.AddrPort) bool {
	_, isOwn := r.own.Load(at)
	return isOwn || r.table.Load() != nil && at.Port() == r.nameServer.Port()
}

// Target returns what a connection to an address inside is meant for, and whether a rule denies that.
func (r *Router) Target(at netip.AddrPort) (target hostrule.Target, denied bool) {
	target = hostrule.Target{Host: hostrule.Host{Addr: at.Addr()}, Port: at.Port()}
	if table := r.table.Load(); table != nil {
		target = table.Target(at)
	}
	return target, r.gate.Rules().Decide(target) == hostrule.Denied
}

package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/names"
	"github.com/cordon-sandbox/cordon/internal/network/proxy"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// A Loopback is the sandbox's end of every route.
type Loopback interface {
	Listen(netip.AddrPort) (net.Listener, error)
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
	// IsHosts reports whether it is the host's own loopback, so that no port needs relaying.
	IsHosts() bool
}

// A Router holds the listeners of one sandbox. Any goroutine may call its methods.
type Router struct {
	inside   Loopback
	recorder proxy.Recorder
	// These are two, so that the host's other users cannot use up the command's connections.
	inward, outward *proxy.Server
	gate            *proxy.Gate
	proxy           *proxy.Proxy
	// upstreamErr is a fault in the host's own proxy variables. It matters only once a host is allowed.
	upstreamErr error

	mu     sync.Mutex
	served plan.Routes
	// chosen maps each of the served PublishAnywhere to the host's port.
	chosen map[uint16]uint16
	// own holds the netip.AddrPort of each listener that the Router has opened inside.
	own sync.Map

	// table is nil unless names are served. nameServer is set before it.
	table      atomic.Pointer[names.Table]
	nameServer netip.AddrPort
	lookups    net.PacketConn
}

// New returns a Router that serves nothing yet. ask, if set, has a person decide on a host that no rule names.
func New(
	inside Loopback, recorder proxy.Recorder, vault *plan.Vault, ask func(context.Context, hostrule.Target) bool,
) *Router {
	r := &Router{
		inside:   inside,
		recorder: recorder,
		chosen:   map[uint16]uint16{},
		inward:   proxy.NewServer(proxy.DefaultLimits, recorder),
		outward:  proxy.NewServer(proxy.DefaultLimits, recorder),
	}
	r.gate, r.upstreamErr = proxy.NewGate(hostrule.List{}, os.Getenv)
	r.gate.Ask = ask
	r.gate.Secrets = &vault.Secrets
	r.gate.Authority = vault.Authority
	if vault.Agent != nil {
		r.gate.Accounts = vault.Agent.Accounts
	}
	r.proxy = r.outward.NewProxy(r.gate)
	return r
}

// ports collects listeners, which are served only once all of them are open.
type ports []port

type port struct {
	listener net.Listener
	serve    func(net.Listener)
}

func (p ports) close() {
	for _, opened := range p {
		opened.listener.Close()
	}
}

// Serve adds all of the routes that it does not serve yet, or else none.
func (r *Router) Serve(routes plan.Routes) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inside.IsHosts() {
		routes.Forward, routes.Publish = nil, nil
	}
	if len(routes.Trust) > 0 && r.gate.Authority == nil {
		return errors.New("a group of registries needs the proxy to open TLS, which a sandbox must trust from its " +
			"start; start one with the group, or name its hosts")
	}
	var opened ports
	for _, listen := range []func(plan.Routes, *ports) error{
		r.listenForwarded, r.listenProxy, r.listenPublished, r.listenAnywhere,
	} {
		if err := listen(routes, &opened); err != nil {
			opened.close()
			return err
		}
	}
	r.served = routes
	r.gate.SetRules(routes.Hosts)
	for _, p := range opened {
		p.serve(p.listener)
	}
	r.serveDirect(routes)
	return nil
}

func (r *Router) listenForwarded(routes plan.Routes, opened *ports) error {
	for number, addresses := range routes.Forward {
		if _, served := r.served.Forward[number]; served {
			continue
		}
		serve := func(l net.Listener) { r.outward.Forward(l, withPort(addresses, number)) }
		if err := opened.addLocalhost(number, r.listenInside, serve); err != nil {
			return fmt.Errorf("--forward %d: %w", number, err)
		}
	}
	return nil
}

func (r *Router) listenProxy(routes plan.Routes, opened *ports) error {
	if routes.LeadsToHosts() && r.upstreamErr != nil {
		return r.upstreamErr
	}
	if routes.ProxyPort == r.served.ProxyPort {
		return nil
	}
	r.proxy.Login = routes.ProxyLogin
	listener, err := r.listenInside(netip.AddrPortFrom(hostrule.Loopback()[0], routes.ProxyPort))
	if err != nil {
		return fmt.Errorf("open the proxy's port: %w", err)
	}
	*opened = append(*opened, port{listener: listener, serve: r.proxy.Serve})
	return nil
}

func (r *Router) listenPublished(routes plan.Routes, opened *ports) error {
	for _, number := range slices.Sorted(maps.Keys(routes.Publish)) {
		if _, served := r.served.Publish[number]; served {
			continue
		}
		inner := routes.Publish[number]
		serve := func(l net.Listener) { r.publish(l, inner) }
		if err := opened.addLocalhost(number, listenOnHost, serve); err != nil {
			return fmt.Errorf("--publish: the host's port %d: %w; name another, or have one picked: --publish 0:%d",
				number, err, inner)
		}
	}
	return nil
}

// Close waits a while for what the sandbox has sent to leave, and then ends every connection.
func (r *Router) Close() []report.Notice {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lookups != nil {
		r.lookups.Close()
	}
	if cut := r.outward.Close() + r.inward.Close(); cut > 0 {
		return []report.Notice{notice.ConnectionsReset(cut, proxy.DefaultLimits.Drain)}
	}
	return nil
}

// addLocalhost listens on both loopback addresses, since localhost may mean either. A host may
// lack IPv6, but another server on that address is an error, as it would get some of the clients.
func (p *ports) addLocalhost(
	number uint16, listen func(netip.AddrPort) (net.Listener, error), serve func(net.Listener),
) error {
	for _, at := range withPort(hostrule.Loopback(), number) {
		listener, err := listen(at)
		if err == nil {
			*p = append(*p, port{listener: listener, serve: serve})
		} else if at.Addr().Is4() || errors.Is(err, syscall.EADDRINUSE) {
			return err
		}
	}
	return nil
}

// listenOnHost returns a bare errno, since the caller names the port.
func listenOnHost(at netip.AddrPort) (net.Listener, error) {
	listener, err := net.Listen("tcp", at.String())
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, errno
	}
	return listener, err
}

func withPort(addresses []netip.Addr, port uint16) []netip.AddrPort {
	var all []netip.AddrPort
	for _, addr := range addresses {
		all = append(all, netip.AddrPortFrom(addr, port))
	}
	return all
}

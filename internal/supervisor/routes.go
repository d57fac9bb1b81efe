package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/proxy"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A router serves a sandbox's proxy and ports.
type router struct {
	inside backend.Loopback
	// Apart, so that the host's other users cannot use up the command's connections.
	inward, outward *proxy.Server
	gate            *proxy.Gate
	routes          plan.Routes
	// upstreamErr is a fault in the host's own proxy variables, which only an allowed host needs.
	upstreamErr error
}

func newRouter(inside backend.Loopback) *router {
	return &router{inside: inside, inward: proxy.NewServer(proxy.DefaultLimits), outward: proxy.NewServer(proxy.DefaultLimits)}
}

// A port is a listener, and what is to serve it.
type port struct {
	listener net.Listener
	serve    func(net.Listener)
}

// open adds all of the routes that are new, or else none.
func (r *router) open(routes plan.Routes) error {
	if r.inside == nil || routes.IsZero() {
		return nil
	}
	var ports []port
	err := r.listenOutward(routes, &ports)
	if err == nil {
		err = r.listenInward(routes, &ports)
	}
	if err != nil {
		for _, p := range ports {
			p.listener.Close()
		}
		return err
	}
	if r.routes = routes; r.gate != nil {
		r.gate.SetRules(routes.Hosts)
	}
	for _, p := range ports {
		p.serve(p.listener)
	}
	return nil
}

func (r *router) listenInward(routes plan.Routes, ports *[]port) error {
	for _, number := range slices.Sorted(maps.Keys(routes.Publish)) {
		if _, open := r.routes.Publish[number]; open {
			continue
		}
		to := atPort(hostrule.Loopback(), routes.Publish[number])
		if err := onLoopback(ports, number, listenOnHost, func(l net.Listener) { r.inward.Publish(l, r.inside.Dial, to) }); err != nil {
			return fmt.Errorf("--publish: the host's port %d: %w; name another, as in --publish HOSTPORT:%d", number, err, routes.Publish[number])
		}
	}
	return nil
}

func (r *router) listenOutward(routes plan.Routes, ports *[]port) error {
	for number, addresses := range routes.Forward {
		if _, open := r.routes.Forward[number]; open {
			continue
		}
		if err := onLoopback(ports, number, r.inside.Listen, func(l net.Listener) { r.outward.Forward(l, atPort(addresses, number)) }); err != nil {
			return fmt.Errorf("--forward %d: %w", number, err)
		}
	}
	if r.gate == nil && routes.ProxyPort != 0 {
		r.gate, r.upstreamErr = proxy.NewGate(routes.Hosts, os.Getenv)
	}
	if len(routes.Hosts.Allow) > 0 && r.upstreamErr != nil {
		return r.upstreamErr
	}
	if routes.ProxyPort == r.routes.ProxyPort {
		return nil
	}
	listener, err := r.inside.Listen(netip.AddrPortFrom(hostrule.Loopback()[0], routes.ProxyPort))
	if err != nil {
		return fmt.Errorf("open the proxy's port: %w", err)
	}
	*ports = append(*ports, port{listener, func(l net.Listener) { r.outward.Proxy(l, r.gate) }})
	return nil
}

func (r *router) close() (notices []string) {
	if cut := r.outward.Close() + r.inward.Close(); cut > 0 {
		return []string{fmt.Sprintf("reset %d connections whose other end had not taken the command's data %v after it ended", cut, proxy.DefaultLimits.Drain)}
	}
	return nil
}

// recordPage reports what the proxy refused. The notice has command before the flags that allow it.
func (s *Supervisor) recordPage(page *proxy.Page, command string) {
	if page.Close(); s.report.ExitCode != 0 {
		s.notice(page.Failures...)
	}
	denials, notice := page.Refused(command)
	if s.report.Denials = append(s.report.Denials, denials...); notice != "" {
		s.notice(notice)
	}
}

func listenOnHost(at netip.AddrPort) (net.Listener, error) {
	listener, err := net.Listen("tcp", at.String())
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, errno
	}
	return listener, err
}

// onLoopback listens on both addresses, since localhost may mean either. A host
// may lack IPv6, but another server there would get some of the clients.
func onLoopback(ports *[]port, number uint16, listen func(netip.AddrPort) (net.Listener, error), serve func(net.Listener)) error {
	for _, at := range atPort(hostrule.Loopback(), number) {
		listener, err := listen(at)
		if err == nil {
			*ports = append(*ports, port{listener, serve})
		} else if at.Addr().Is4() || errors.Is(err, syscall.EADDRINUSE) {
			return err
		}
	}
	return nil
}

func atPort(addresses []netip.Addr, port uint16) (all []netip.AddrPort) {
	for _, addr := range addresses {
		all = append(all, netip.AddrPortFrom(addr, port))
	}
	return all
}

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
	"github.com/cordon-sandbox/cordon/internal/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/proxy"
)

// openRoutes serves a Plan's proxy and ports. stop ends that, and reports what was refused.
func (s *Supervisor) openRoutes(routes plan.Routes, inside backend.Loopback) (stop func(), err error) {
	// Apart, so that the host's other users cannot use up the command's connections.
	inward, outward := proxy.NewServer(proxy.DefaultLimits), proxy.NewServer(proxy.DefaultLimits)
	gate, err := serveOutward(outward, routes, inside)
	if err == nil {
		err = serveInward(inward, routes, inside)
	}
	stop = func() {
		if cut := outward.Close() + inward.Close(); cut > 0 {
			s.notice(fmt.Sprintf("reset %d connections whose other end had not taken the command's data %v after it ended", cut, proxy.DefaultLimits.Drain))
		}
		if s.report.ExitCode != 0 {
			s.notice(outward.Failures()...)
		}
		if gate == nil {
			return
		}
		denials, notice := gate.Refused()
		if s.report.Denials = append(s.report.Denials, denials...); notice != "" {
			s.notice(notice)
		}
	}
	if err != nil {
		stop()
	}
	return stop, err
}

func serveInward(server *proxy.Server, routes plan.Routes, inside backend.Loopback) error {
	for _, port := range slices.Sorted(maps.Keys(routes.Publish)) {
		to := atPort(hostrule.Loopback(), routes.Publish[port])
		err := onLoopback(port, listenOnHost, func(l net.Listener) { server.Publish(l, inside.Dial, to) })
		if err != nil {
			return fmt.Errorf("--publish: the host's port %d: %w; name another, as in --publish HOSTPORT:%d", port, err, routes.Publish[port])
		}
	}
	return nil
}

func serveOutward(server *proxy.Server, routes plan.Routes, inside backend.Loopback) (*proxy.Gate, error) {
	for port, addresses := range routes.Forward {
		if err := onLoopback(port, inside.Listen, func(l net.Listener) { server.Forward(l, atPort(addresses, port)) }); err != nil {
			return nil, fmt.Errorf("--forward %d: %w", port, err)
		}
	}
	if routes.ProxyPort == 0 {
		return nil, nil
	}
	gate, err := proxy.NewGate(routes.Hosts, os.Getenv)
	if err != nil {
		return nil, err
	}
	listener, err := inside.Listen(netip.AddrPortFrom(hostrule.Loopback()[0], routes.ProxyPort))
	if err != nil {
		return nil, fmt.Errorf("open the proxy's port: %w", err)
	}
	server.Proxy(listener, gate)
	return gate, nil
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
func onLoopback(port uint16, listen func(netip.AddrPort) (net.Listener, error), serve func(net.Listener)) error {
	for _, at := range atPort(hostrule.Loopback(), port) {
		listener, err := listen(at)
		if err == nil {
			serve(listener)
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

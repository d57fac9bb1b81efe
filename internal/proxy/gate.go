package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/hostrule"
)

// A Gate leads from a target to a connection, if its rules allow.
type Gate struct {
	Rules hostrule.List
	// Lookup resolves a name, and Own lists this host's addresses.
	Lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	Own    func() []netip.Addr
	Dial   DialFunc
	// Upstream returns the host's own proxy for a scheme and a target, or nil.
	Upstream func(scheme string, t hostrule.Target) *url.URL

	refused refusals
}

// NewGate returns one that works on this host's network. getenv names its proxy.
func NewGate(rules hostrule.List, getenv func(string) string) (*Gate, error) {
	upstream, err := upstreamFrom(getenv)
	return &Gate{Rules: rules, Lookup: lookup, Own: ownAddresses, Dial: DialHost, Upstream: upstream}, err
}

func lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func ownAddresses() (own []netip.Addr) {
	addresses, _ := net.InterfaceAddrs() // then only the private ranges are kept out
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// DialHost connects from the host's network.
func DialHost(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// admit comes before any lookup, since a name that is looked up can carry data out.
func (g *Gate) admit(t hostrule.Target) error {
	switch g.Rules.Decide(t) {
	case hostrule.Denied:
		return g.refused.add(Refusal{Target: t, reason: denied})
	case hostrule.Unlisted:
		return g.refused.add(Refusal{Target: t, reason: unlisted})
	default:
		return nil
	}
}

// addresses resolves an admitted target, once, and returns those that it may lead to.
func (g *Gate) addresses(ctx context.Context, t hostrule.Target) (allowed []netip.AddrPort, err error) {
	var found, own []netip.Addr
	switch t.Name {
	case "":
		found = []netip.Addr{t.Addr}
	case hostrule.Localhost:
		found = hostrule.Loopback()
	default:
		if found, err = g.Lookup(ctx, t.Name); err != nil || len(found) == 0 {
			return nil, fmt.Errorf("look up its name: %w", cmp.Or(err, errors.New("it has no address")))
		}
	}
	publicOnly := g.Rules.Decide(t) != hostrule.Allowed
	if publicOnly {
		own = g.Own()
	}
	reason := denied
	for _, addr := range found {
		addr = hostrule.Canonical(addr)
		switch verdict := g.Rules.Decide(hostrule.Target{Host: hostrule.Host{Addr: addr}, Port: t.Port}); {
		case verdict == hostrule.Denied:
		case publicOnly && verdict != hostrule.Allowed && (!hostrule.IsPublic(addr) || slices.Contains(own, addr)):
			reason = private
		default:
			allowed = append(allowed, netip.AddrPortFrom(addr, t.Port))
		}
	}
	if len(allowed) == 0 {
		return nil, g.refused.add(Refusal{Target: t, reason: reason})
	}
	return allowed, nil
}

// route admits a target, and returns the upstream proxy to reach it by, if any.
// That proxy resolves the name itself, so addresses can only be checked if the
// name resolves here too.
func (g *Gate) route(ctx context.Context, scheme string, t hostrule.Target) (*url.URL, error) {
	if err := g.admit(t); err != nil {
		return nil, err
	}
	upstream := g.Upstream(scheme, t)
	if upstream != nil && (g.Rules.Decide(t) == hostrule.ByWildcard || g.Rules.DeniesAddresses()) {
		const patience = 2 * time.Second // such a host may have no resolver
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if _, err := g.addresses(ctx, t); errors.As(err, new(Refusal)) {
			return nil, err
		}
	}
	return upstream, nil
}

func (g *Gate) dialDirect(ctx context.Context, t hostrule.Target) (net.Conn, error) {
	addresses, err := g.addresses(ctx, t)
	if err != nil {
		return nil, err
	}
	return dialFirst(ctx, g.Dial, addresses)
}

// connect opens a tunnel.
func (g *Gate) connect(ctx context.Context, t hostrule.Target) (net.Conn, error) {
	upstream, err := g.route(ctx, "https", t)
	switch {
	case err != nil:
		return nil, err
	case upstream != nil:
		return dialThrough(ctx, upstream, t)
	default:
		return g.dialDirect(ctx, t)
	}
}

// dialFirst gives each address a head start on the next, so that a broken IPv6
// route costs little (RFC 8305).
func dialFirst(ctx context.Context, dial DialFunc, addresses []netip.AddrPort) (net.Conn, error) {
	if len(addresses) == 1 {
		return dial(ctx, addresses[0])
	}
	const headStart = 250 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	won, failed := make(chan net.Conn), make(chan error, len(addresses))
	var first error
	for started, ended := 0, 0; ended < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go func(to netip.AddrPort) {
				conn, err := dial(ctx, to)
				if err == nil {
					select {
					case won <- conn:
						return
					case <-ctx.Done():
						conn.Close()
						err = ctx.Err()
					}
				}
				failed <- err
			}(addresses[started])
			started, next = started+1, time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			first, ended = cmp.Or(first, err), ended+1
		case <-next:
		}
	}
	return nil, first
}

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
	"sync/atomic"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// A Gate leads from a target to a connection, if its rules allow.
type Gate struct {
	rules atomic.Pointer[hostrule.List]
	// Lookup resolves a name, and Own lists this host's addresses.
	Lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	Own    func() []netip.Addr
	Dial   DialFunc
	// Upstream returns the host's own proxy for a scheme and a target, or nil.
	Upstream func(scheme string, t hostrule.Target) *url.URL

	// recorder is that of the Server.
	recorder Recorder
}

// NewGate returns one that works on this host's network. getenv names its proxy.
func NewGate(rules hostrule.List, getenv func(string) string) (*Gate, error) {
	upstream, err := upstreamFrom(getenv)
	g := &Gate{Lookup: lookup, Own: ownAddresses, Dial: dialHost, Upstream: upstream}
	g.SetRules(rules)
	return g, err
}

// SetRules holds for the connections that are asked for from now on.
func (g *Gate) SetRules(rules hostrule.List) { g.rules.Store(&rules) }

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

// dialHost connects from the host's network.
func dialHost(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// A way is an admitted target.
type way struct {
	hostrule.Target
	publicOnly bool
	// upstream is the host's proxy, if the target is reached through it.
	upstream *url.URL
}

// admit looks up no name that is not allowed, since that could carry data out.
func (g *Gate) admit(ctx context.Context, scheme string, t hostrule.Target) (way, error) {
	verdict := g.rules.Load().Decide(t)
	switch verdict {
	case hostrule.Denied:
		return way{}, g.refuse(Refusal{Target: t, reason: denied})
	case hostrule.Unlisted:
		return way{}, g.refuse(Refusal{Target: t, reason: unlisted})
	default:
	}
	w := way{Target: t, publicOnly: verdict == hostrule.ByWildcard, upstream: g.Upstream(scheme, t)}
	if w.upstream == nil {
		return w, nil
	}
	return w, g.checkAhead(ctx, w)
}

// checkAhead is for an upstream proxy, which resolves a name itself and may pick
// any of its addresses. A host behind one may have no resolver.
func (g *Gate) checkAhead(ctx context.Context, w way) error {
	mustKnow := g.rules.Load().DeniesAddresses()
	if !mustKnow && !w.publicOnly {
		return nil
	}
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch _, barred, err := g.addresses(ctx, w); {
	case barred != nil:
		return g.refuse(*barred)
	case err != nil && mustKnow:
		return fmt.Errorf("--deny-host names addresses, and so cordon must %w", err)
	default:
		return nil
	}
}

// addresses resolves a name, once. barred says why some address is left out, if one is.
func (g *Gate) addresses(ctx context.Context, w way) (allowed []netip.AddrPort, barred *Refusal, err error) {
	var found, own []netip.Addr
	switch w.Name {
	case "":
		return []netip.AddrPort{netip.AddrPortFrom(w.Addr, w.Port)}, nil, nil
	case hostrule.Localhost:
		found = hostrule.Loopback()
	default:
		if found, err = g.Lookup(ctx, w.Name); err != nil || len(found) == 0 {
			return nil, nil, fmt.Errorf("look up its name: %w", cmp.Or(err, errors.New("it has no address")))
		}
	}
	if w.publicOnly {
		own = g.Own()
	}
	for _, addr := range found {
		addr = hostrule.Canonical(addr)
		switch verdict := g.rules.Load().Decide(hostrule.Target{Host: hostrule.Host{Addr: addr}, Port: w.Port}); {
		case verdict == hostrule.Denied:
			barred = cmp.Or(barred, &Refusal{Target: w.Target, reason: denied})
		case w.publicOnly && verdict != hostrule.Allowed && (!hostrule.IsPublic(addr) || slices.Contains(own, addr)):
			barred = &Refusal{Target: w.Target, reason: private}
		default:
			allowed = append(allowed, netip.AddrPortFrom(addr, w.Port))
		}
	}
	return allowed, barred, nil
}

// connect opens a tunnel.
func (g *Gate) connect(ctx context.Context, w way) (net.Conn, error) {
	if w.upstream != nil {
		return dialThrough(ctx, w.upstream, w.Target)
	}
	switch allowed, barred, err := g.addresses(ctx, w); {
	case err != nil:
		return nil, err
	case len(allowed) == 0:
		return nil, g.refuse(*barred)
	default:
		return dialFirst(ctx, g.Dial, allowed)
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

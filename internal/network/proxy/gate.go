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
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/network/trust"
)

// A Gate connects to the targets that its rules allow.
type Gate struct {
	// rules are those of SetRules with the granted ones, which a person allowed. mu orders their changes.
	rules   atomic.Pointer[hostrule.List]
	mu      sync.Mutex
	granted []hostrule.Rule

	// Ask, if set, has a person decide on a target that no rule names.
	Ask func(context.Context, hostrule.Target) bool
	// Secrets and Authority must be set if the rules open a host.
	Secrets   *secret.Store
	Authority *trust.Authority
	// Accounts are an agent's logins. Each serves the hosts that the rules on secrets give its name.
	Accounts []*login.Account
	// Lookup resolves a name, and Own lists this host's addresses.
	Lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	Own    func() []netip.Addr
	Dial   DialFunc
	// Upstream returns the host's own proxy for a scheme and a target, or nil.
	Upstream func(scheme string, t hostrule.Target) *url.URL

	// recorder is that of the Server.
	recorder Recorder
}

// NewGate returns a Gate on this host's network. It reads the host's proxy settings with getenv.
func NewGate(rules hostrule.List, getenv func(string) string) (*Gate, error) {
	upstream, err := upstreamFrom(getenv)
	g := &Gate{Lookup: lookup, Own: ownAddresses, Dial: dialHost, Upstream: upstream}
	g.SetRules(rules)
	return g, err
}

// SetRules replaces the rules, for the connections that are asked for from now on.
func (g *Gate) SetRules(rules hostrule.List) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.store(rules, g.granted...)
}

// Rules returns those in force.
func (g *Gate) Rules() *hostrule.List { return g.rules.Load() }

func (g *Gate) store(rules hostrule.List, more ...hostrule.Rule) {
	rules.Allow = append(slices.Clip(rules.Allow), more...)
	rules.Requests.Whole = append(slices.Clip(rules.Requests.Whole), more...)
	g.rules.Store(&rules)
}

// MayAskAbout reports whether a person would be asked about a host that no rule names. What is plainly
// private is left out, since a question about it looks harmless.
func (g *Gate) MayAskAbout(h hostrule.Host) bool {
	if h.Name == "" {
		return g.Ask != nil && hostrule.IsPublic(h.Addr) && !slices.Contains(g.Own(), h.Addr)
	}
	return g.Ask != nil && h.Name != hostrule.Localhost && !h.IsBeneathLocalhost()
}

// decide is the rules' verdict, after any question.
func (g *Gate) decide(ctx context.Context, t hostrule.Target) hostrule.Verdict {
	verdict := g.rules.Load().Decide(t)
	if verdict == hostrule.Unlisted && g.askToAllow(ctx, t) {
		return g.rules.Load().Decide(t)
	}
	return verdict
}

// askToAllow allows all of t if a person agrees, and reports whether one did.
func (g *Gate) askToAllow(ctx context.Context, t hostrule.Target) bool {
	if !g.MayAskAbout(t.Host) || !g.Ask(ctx, t) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.granted, t.Rule()) {
		g.granted = append(g.granted, t.Rule())
		g.store(*g.rules.Load(), t.Rule())
	}
	return true
}

func (g *Gate) opens(t hostrule.Target) bool { return g.rules.Load().Requests.Opens(t) }

func lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func ownAddresses() (own []netip.Addr) {
	addresses, _ := net.InterfaceAddrs() // Without them, only the private ranges are kept out.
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

// A route is an admitted target.
type route struct {
	hostrule.Target
	// publicOnly says that only a wildcard allows the name, so it must lead to a public address.
	publicOnly bool
	// upstream is the host's proxy, if the target is reached through it.
	upstream *url.URL
	// privateOnly says that a secret travels in clear, so the name must lead to a private address.
	privateOnly bool
	// echoes are the secrets to hide in an answer.
	echoes secret.Set
	// issuer is set if the answer may hold an account's tokens.
	issuer *login.Account
}

// admit checks a target against the rules.
// It looks up no name that is not allowed, since that could carry data out.
func (g *Gate) admit(ctx context.Context, scheme string, t hostrule.Target) (route, error) {
	verdict := g.decide(ctx, t)
	switch verdict {
	case hostrule.Denied:
		return route{}, g.refuse(Refusal{Target: t, reason: denied})
	case hostrule.Unlisted:
		return route{}, g.refuse(Refusal{Target: t, reason: unlisted})
	default:
	}
	r := route{Target: t, publicOnly: verdict == hostrule.ByWildcard, upstream: g.Upstream(scheme, t)}
	if r.upstream == nil {
		return r, nil
	}
	return r, g.checkUpstream(ctx, r)
}

// checkUpstream checks all of a name's addresses, since an upstream proxy resolves the name
// itself and may pick any. A host behind a proxy may have no resolver, so a failed lookup
// is an error only if a rule denies addresses.
func (g *Gate) checkUpstream(ctx context.Context, r route) error {
	mustKnow := g.rules.Load().DeniesAddresses()
	if !mustKnow && !r.publicOnly {
		return nil
	}
	const lookupTimeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	switch _, refusal, err := g.addresses(ctx, r); {
	case refusal != nil:
		return g.refuse(*refusal)
	case err != nil && mustKnow:
		return fmt.Errorf("--deny-host names addresses, and so cordon must %w", err)
	default:
		return nil
	}
}

// addresses resolves a name, once. refusal says why some address is left out, if one is.
func (g *Gate) addresses(ctx context.Context, r route) (allowed []netip.AddrPort, refusal *Refusal, err error) {
	var found, own []netip.Addr
	switch {
	case r.Name == "":
		found = []netip.Addr{r.Addr}
	case r.Name == hostrule.Localhost, r.IsBeneathLocalhost():
		found = hostrule.Loopback()
	default:
		if found, err = g.Lookup(ctx, r.Name); err != nil {
			return nil, nil, fmt.Errorf("look up its name: %w", err)
		}
		if len(found) == 0 {
			return nil, nil, errors.New("look up its name: it has no address")
		}
	}
	if r.publicOnly {
		own = g.Own()
	}
	for _, addr := range found {
		addr = hostrule.Canonical(addr)
		switch verdict := g.rules.Load().Decide(hostrule.Target{Host: hostrule.Host{Addr: addr}, Port: r.Port}); {
		case verdict == hostrule.Denied:
			refusal = cmp.Or(refusal, &Refusal{Target: r.Target, reason: denied})
		case r.publicOnly && verdict != hostrule.Allowed && (!hostrule.IsPublic(addr) || slices.Contains(own, addr)):
			refusal = &Refusal{Target: r.Target, reason: private}
		case r.privateOnly && hostrule.IsPublic(addr):
			refusal = &Refusal{Target: r.Target, reason: keyInClear}
		default:
			allowed = append(allowed, netip.AddrPortFrom(addr, r.Port))
		}
	}
	return allowed, refusal, nil
}

// connect opens a tunnel.
func (g *Gate) connect(ctx context.Context, r route) (conn net.Conn, err error) {
	defer func() {
		if err == nil {
			g.reached(r.Target)
		}
	}()
	if r.upstream != nil {
		return dialThrough(ctx, r.upstream, r.Target)
	}
	switch allowed, refusal, err := g.addresses(ctx, r); {
	case err != nil:
		return nil, err
	case len(allowed) == 0:
		return nil, g.refuse(*refusal)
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
	won := make(chan net.Conn)
	failed := make(chan error, len(addresses))
	try := func(to netip.AddrPort) {
		conn, err := dial(ctx, to)
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			conn.Close()
			failed <- ctx.Err()
		}
	}
	var first error
	for started, ended := 0, 0; ended < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go try(addresses[started])
			started++
			next = time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			first = cmp.Or(first, err)
			ended++
		case <-next:
		}
	}
	return nil, first
}

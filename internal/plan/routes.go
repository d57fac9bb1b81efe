package plan

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/policy"
)

const (
	// firstProxyPort lies above the ports that Linux hands out, and those that servers like.
	firstProxyPort = 61080
	// maxHosts bounds each list of hosts, which every connection is compared with.
	maxHosts = 100000
	// maxPorts bounds each list of ports, which take descriptors.
	maxPorts = 256
)

// Routes are the ways into and out of a sandbox's own network.
type Routes struct {
	Hosts hostrule.List
	// ProxyPort is where the proxy listens inside, or 0 if no host is allowed.
	ProxyPort uint16
	// ProxyEnv holds the variables, as NAME=VALUE, that lead programs there.
	ProxyEnv []string
	// Publish maps ports of the host's loopback to the sandbox's.
	Publish map[uint16]uint16
	// Forward maps ports inside to the addresses of the host's loopback that they lead to.
	Forward map[uint16][]netip.Addr
}

// IsZero reports whether there is none.
func (r Routes) IsZero() bool { return r.ProxyPort == 0 && len(r.Publish) == 0 && len(r.Forward) == 0 }

func (r *resolver) addRoutes() (err error) {
	asked, routes := r.policy.Net, &r.plan.Routes
	if err := checkRoutes(asked); err != nil {
		return err
	}
	if routes.Hosts.Allow, err = parseHosts("--allow-host", asked.AllowHosts); err != nil {
		return err
	}
	if routes.Hosts.Deny, err = parseHosts("--deny-host", asked.DenyHosts); err != nil {
		return err
	}
	routes.Publish, routes.Forward = map[uint16]uint16{}, map[uint16][]netip.Addr{}
	// A database client asks no proxy, so a loopback port is forwarded too.
	for _, target := range routes.Hosts.LoopbackTargets() {
		if known := routes.Forward[target.Port()]; !slices.Contains(known, target.Addr()) {
			routes.Forward[target.Port()] = append(known, target.Addr())
		}
	}
	for _, port := range asked.Forward {
		routes.Forward[uint16(port)] = slices.DeleteFunc(hostrule.Loopback(), func(addr netip.Addr) bool {
			return routes.Hosts.Decide(hostrule.Target{Host: hostrule.Host{Addr: addr}, Port: uint16(port)}) == hostrule.Denied
		})
		if len(routes.Forward[uint16(port)]) == 0 {
			return fmt.Errorf("--forward %d: a --deny-host rule closes the host's loopback, and deny beats allow; drop one of the two", port)
		}
	}
	if len(routes.Forward) > maxPorts || len(asked.Publish) > maxPorts {
		return fmt.Errorf("more than %d ports are forwarded or published; --net host opens all", maxPorts)
	}
	taken := map[uint16]bool{}
	for _, p := range asked.Publish {
		if err := routes.publish(uint16(p.Host), uint16(p.Inside)); err != nil {
			return fmt.Errorf("--publish %d:%d: %w", p.Host, p.Inside, err)
		}
		taken[uint16(p.Inside)] = true
	}
	if err := r.addProxy(taken); err != nil {
		return err
	}
	// In a sandbox that is up, a host can be allowed later, but no file shown.
	if r.options.Named || r.options.RunsCordon {
		r.showBinary()
	}
	return nil
}

// addProxy gives the proxy a port that is neither published nor forwarded.
func (r *resolver) addProxy(published map[uint16]bool) (err error) {
	routes, isNative := &r.plan.Routes, r.host.System.isNative()
	// A proxy that allows nothing still hears the names that a command wants.
	if watched := r.options.Denials && r.policy.Net.Mode != policy.NetHost && !isNative; len(routes.Hosts.Allow) == 0 && !watched {
		return nil
	}
	if routes.ProxyPort = firstProxyPort; isNative {
		if routes.ProxyPort, err = freePort(); err != nil {
			return fmt.Errorf("find a port for the proxy: %w", err)
		}
	}
	for published[routes.ProxyPort] || routes.Forward[routes.ProxyPort] != nil {
		routes.ProxyPort++
	}
	r.leadToProxy()
	return nil
}

func checkRoutes(asked policy.Net) error {
	if slices.Contains(asked.Forward, 0) || slices.ContainsFunc(asked.Publish, func(p policy.Publication) bool { return p.Host == 0 || p.Inside == 0 }) {
		return errors.New("a port to forward or publish is 0; ports start at 1")
	}
	if flags := routeFlags(asked); asked.Mode == policy.NetHost && len(flags) > 0 {
		return fmt.Errorf("%s cannot hold under --net host, which opens every host and port; drop one of the two", flags[0])
	}
	return nil
}

func routeFlags(asked policy.Net) (flags []string) {
	for i, count := range []int{len(asked.AllowHosts), len(asked.DenyHosts), len(asked.Publish), len(asked.Forward)} {
		if count > 0 {
			flags = append(flags, []string{"--allow-host", "--deny-host", "--publish", "--forward"}[i])
		}
	}
	return flags
}

func parseHosts(flag string, patterns []policy.Host) (rules []hostrule.Rule, err error) {
	if len(patterns) > maxHosts {
		return nil, fmt.Errorf("%s names %d hosts, and the limit is %d", flag, len(patterns), maxHosts)
	}
	for _, pattern := range patterns {
		rule, err := hostrule.Parse(string(pattern))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (r Routes) publish(host, inside uint16) error {
	switch other, taken := r.Publish[host]; {
	case taken && other != inside:
		return fmt.Errorf("the host's port %d already leads to %d", host, other)
	case r.Forward[inside] != nil:
		return fmt.Errorf("port %d cannot be both published and forwarded to the host: no server inside could listen on it", inside)
	case r.Forward[host] != nil:
		return fmt.Errorf("the host's port %d cannot be both published and forwarded: it would lead back in", host)
	}
	r.Publish[host] = inside
	return nil
}

package plan

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/trust"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/policy"
)

const (
	// firstProxyPort lies above Linux's ephemeral ports, and those that servers commonly use.
	firstProxyPort = 61080
	// maxHosts bounds each list of hosts, which every connection is compared with.
	maxHosts = 100000
	// maxPorts bounds each list of ports, which take descriptors.
	maxPorts = 256
)

// Routes are the ways into and out of a sandbox's own network.
type Routes struct {
	Hosts hostrule.List
	// Asks says that a person is asked about any other host.
	Asks bool
	// HostLookups says that the host's name servers answer the sandbox, and not cordon.
	HostLookups bool
	// Trust holds the files by which programs trust the proxy, if that opens a host's TLS.
	Trust []trust.File
	// ProxyPort is where the proxy listens inside, or 0 if there is none.
	ProxyPort uint16
	// ProxyLogin, as USER:PASSWORD, is what a client needs in order to use a secret. It is set only where
	// the host's other users can reach the proxy.
	ProxyLogin string
	// ProxyEnv holds the variables, as NAME=VALUE, that lead programs there, or that spare them waiting for a network.
	ProxyEnv []string
	// Publish maps ports of the host's loopback to the sandbox's.
	Publish map[uint16]uint16
	// PublishAnywhere lists the sandbox's ports that each get a free one of the host's.
	PublishAnywhere []uint16
	// Forward maps ports inside to the addresses of the host's loopback that they lead to.
	Forward map[uint16][]netip.Addr
}

// IsZero reports whether there is no route.
func (r Routes) IsZero() bool {
	return r.ProxyPort == 0 && len(r.Published()) == 0 && len(r.Forward) == 0
}

// Published lists the sandbox's ports that the host can reach.
func (r Routes) Published() []uint16 {
	return slices.AppendSeq(slices.Clone(r.PublishAnywhere), maps.Values(r.Publish))
}

// LeadsToHosts reports whether the proxy may come to connect to some host.
func (r Routes) LeadsToHosts() bool { return len(r.Hosts.Allow) > 0 || r.Asks || r.Hosts.AllowsAll }

func (r *resolver) addRoutes() error {
	hosts, err := r.hostRules()
	if err != nil {
		return err
	}
	if r.plan.Routes, err = newRoutes(r.policy.Net, hosts); err != nil {
		return err
	}
	if anywhere := r.plan.Routes.PublishAnywhere; len(anywhere) > 0 && r.host.System.LacksNamespaces() {
		return fmt.Errorf("--publish 0:%d: here the loopback is the host's, so a port keeps its number", anywhere[0])
	}
	// A named sandbox can be allowed a host later, to which a denial of requests then applies.
	if !hosts.Requests.IsZero() && (r.plan.Routes.LeadsToHosts() || r.options.Named) || r.inheritsTrust() {
		if err := r.addTrust(); err != nil {
			return err
		}
	}
	// A proxy that allows nothing still learns which names a command asks for.
	observes := r.options.Denials && r.policy.Net.Mode != policy.NetHost && !r.host.System.LacksNamespaces()
	if r.plan.Routes.LeadsToHosts() || observes {
		if err := r.addProxy(); err != nil {
			return err
		}
	} else if r.plan.offline && !r.isPlain() {
		r.plan.Routes.ProxyEnv = defaults.OfflineVariables
	}
	// A named sandbox can be allowed a host later, but cannot then be shown the binary that ssh needs.
	if r.options.Named || r.options.RunsCordon {
		r.showBinary()
	}
	return nil
}

// addProxy gives the proxy a port that is neither published nor forwarded, and leads programs to it.
func (r *resolver) addProxy() (err error) {
	routes := &r.plan.Routes
	port := uint16(firstProxyPort)
	if r.host.System.LacksNamespaces() || routes.Hosts.AllowsAll {
		// Each Plan of a sandbox must lead to the same proxy.
		vault := r.options.Vault
		if vault.proxyPort == 0 {
			// If another program takes the port first, the proxy cannot listen, and the command does not start.
			if vault.proxyPort, err = r.host.FreePort(); err != nil {
				return fmt.Errorf("find a port for the proxy: %w", err)
			}
			vault.proxyLogin = "cordon:" + rand.Text()
		}
		port = vault.proxyPort
		if len(routes.Hosts.Requests.Secrets) > 0 {
			routes.ProxyLogin = vault.proxyLogin
		}
	}
	published := routes.Published()
	for slices.Contains(published, port) || routes.Forward[port] != nil {
		port++
	}
	routes.ProxyPort = port
	routes.ProxyEnv = r.plan.envRules.ProxyEntries(port, routes.ProxyLogin, !routes.LeadsToHosts())
	if !routes.Hosts.AllowsAll {
		r.routeSSHThroughProxy()
		return nil
	}
	// On the host's network, only the variables keep a client from going straight to a gateway on the loopback.
	if slices.ContainsFunc(routes.Hosts.Requests.Secrets, isForLoopback) {
		for _, name := range defaults.NoProxyVariables {
			routes.ProxyEnv = env.Unset(routes.ProxyEnv, name)
		}
	}
	return nil
}

func isForLoopback(rule hostrule.SecretRule) bool {
	host, _ := rule.Host.Host()
	return host.IsLocalhost()
}

// newRoutes returns the Routes that a Policy asks for, without a proxy.
func newRoutes(asked policy.Net, hosts hostrule.List) (routes Routes, err error) {
	if err := checkRoutes(asked); err != nil {
		return routes, err
	}
	routes = Routes{Hosts: hosts, Publish: map[uint16]uint16{}, Forward: map[uint16][]netip.Addr{}}
	routes.Asks = asked.Mode == policy.NetAsk
	routes.HostLookups = asked.Mode == policy.NetHost
	// A database client uses no proxy, so an allowed port of the loopback is forwarded too.
	for _, target := range routes.Hosts.LoopbackTargets() {
		if known := routes.Forward[target.Port()]; !slices.Contains(known, target.Addr()) {
			routes.Forward[target.Port()] = append(known, target.Addr())
		}
	}
	for _, port := range asked.Forward {
		if err := routes.forward(uint16(port)); err != nil {
			return routes, fmt.Errorf("--forward %d: %w", port, err)
		}
	}
	if len(routes.Forward) > maxPorts || len(asked.Publish) > maxPorts {
		return routes, fmt.Errorf("more than %d ports are forwarded or published; --net host opens all", maxPorts)
	}
	for _, p := range asked.Publish {
		if err := routes.publish(uint16(p.Host), uint16(p.Inside)); err != nil {
			return routes, fmt.Errorf("--publish %d:%d: %w", p.Host, p.Inside, err)
		}
	}
	routes.leaveOpenedPorts(asked.Forward)
	return routes, nil
}

func checkRoutes(asked policy.Net) error {
	hasZero := func(p policy.Publication) bool { return p.Inside == 0 }
	if slices.Contains(asked.Forward, 0) || slices.ContainsFunc(asked.Publish, hasZero) {
		return errors.New("a port to forward or publish is 0; ports start at 1")
	}
	if flags := routeFlags(asked); asked.Mode == policy.NetHost && len(flags) > 0 {
		return fmt.Errorf("%s cannot hold under --net host, which opens every host and port; "+
			"drop one of the two, from the flags or from your policy file",
			flags[0])
	}
	return nil
}

// routeFlags names the flags of the lists that are not empty.
func routeFlags(asked policy.Net) []string {
	var flags []string
	add := func(flag string, count int) {
		if count > 0 {
			flags = append(flags, flag)
		}
	}
	add("--allow-host", len(asked.AllowHosts))
	add("--deny-host", len(asked.DenyHosts))
	add("--publish", len(asked.Publish))
	add("--forward", len(asked.Forward))
	add("--secret", len(asked.Secrets))
	add("--allow-request", len(asked.AllowRequests))
	add("--deny-request", len(asked.DenyRequests))
	add("--allow-push", len(asked.AllowPush))
	if asked.Mode == policy.NetAsk {
		flags = append(flags, "--net ask")
	}
	return flags
}

// leaveOpenedPorts leaves to the proxy each forwarded port whose requests must be seen. asked are those of --forward.
func (r *Routes) leaveOpenedPorts(asked []policy.Port) {
	for _, port := range slices.Sorted(maps.Keys(r.Forward)) {
		target := hostrule.Target{Host: hostrule.Host{Name: hostrule.Localhost}, Port: port}
		if !r.Hosts.Requests.Opens(target) {
			continue
		}
		delete(r.Forward, port)
		if !slices.Contains(asked, policy.Port(port)) {
			continue
		}
		rules := []hostrule.Rule{target.Rule()}
		// A server's certificate may have only the address that an agent's settings name.
		for _, secret := range r.Hosts.Requests.Secrets {
			if secret.IsAgents && secret.Host.Port() == port && isForLoopback(secret) {
				rules = append(rules, secret.Host)
			}
		}
		r.Hosts.Allow = append(r.Hosts.Allow, rules...)
		r.Hosts.Requests.Whole = append(r.Hosts.Requests.Whole, rules...)
	}
}

func (r Routes) forward(port uint16) error {
	addrs := slices.DeleteFunc(hostrule.Loopback(), func(addr netip.Addr) bool {
		return r.Hosts.Decide(hostrule.Target{Host: hostrule.Host{Addr: addr}, Port: port}) == hostrule.Denied
	})
	if len(addrs) == 0 {
		return errors.New("a --deny-host rule closes the host's loopback, and deny beats allow; drop one of the two")
	}
	r.Forward[port] = addrs
	return nil
}

func (r *Routes) publish(host, inside uint16) error {
	switch other, taken := r.Publish[host]; {
	case taken && other != inside:
		return fmt.Errorf("the host's port %d already leads to %d", host, other)
	case r.Forward[inside] != nil:
		return fmt.Errorf("port %d cannot be both published and forwarded to the host: "+
			"no server inside could listen on it", inside)
	case r.Forward[host] != nil:
		return fmt.Errorf("the host's port %d cannot be both published and forwarded: it would lead back in", host)
	case host != 0:
		r.Publish[host] = inside
	case !slices.Contains(r.PublishAnywhere, inside):
		r.PublishAnywhere = append(r.PublishAnywhere, inside)
	}
	return nil
}

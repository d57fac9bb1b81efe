// Package names lets a program that knows no proxy reach an allowed host. It answers the sandbox's
// lookups with an address that stands for the name, and says which host an address stands for.
// It asks no other server, so a lookup carries nothing out.
package names

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// These bound the listeners: those that are opened ahead, and all.
const maxAhead, maxListeners = 256, 4096

// firstAddress starts 198.18.0.0/15, which is set aside for tests of devices and leads nowhere.
var firstAddress = netip.AddrFrom4([4]byte{198, 18, 0, 1})

// A Table holds the addresses that stand for hosts in one sandbox. Its fields are set before its first use.
type Table struct {
	// Rules returns those in force, and MayAsk reports whether a person would be asked about another host.
	Rules  func() *hostrule.List
	MayAsk func(hostrule.Host) bool
	// Listen has the connections to an address inside go to its Target.
	Listen func(netip.AddrPort) error
	// Refused is told of each name that was asked for in vain, and whether a rule denies it.
	Refused func(name string, denied bool)
	// Search holds the domains that the sandbox's resolver tries after a name.
	Search []string

	mu sync.Mutex
	// hosts has several for an address only if the hosts file says so.
	hosts     map[netip.Addr][]hostrule.Host
	given     map[string]netip.Addr
	last      netip.Addr
	listening map[netip.AddrPort]bool
}

func (t *Table) add(addr netip.Addr, host hostrule.Host) {
	if t.hosts == nil {
		t.hosts = map[netip.Addr][]hostrule.Host{}
		t.given = map[string]netip.Addr{}
		t.listening = map[netip.AddrPort]bool{}
	}
	if !slices.Contains(t.hosts[addr], host) {
		t.hosts[addr] = append(t.hosts[addr], host)
	}
}

// Target returns what a connection to an address inside is meant for. Of several hosts that share the
// address it prefers one whose requests are checked, so that no other name leads around the rules.
func (t *Table) Target(at netip.AddrPort) hostrule.Target {
	t.mu.Lock()
	defer t.mu.Unlock()
	rules := t.Rules()
	best, bestRank := hostrule.Target{Host: hostrule.Host{Addr: at.Addr()}, Port: at.Port()}, -1
	for _, host := range t.hosts[at.Addr()] {
		target := hostrule.Target{Host: host, Port: at.Port()}
		rank := 0
		if rules.Decide(target) >= hostrule.ByWildcard {
			rank = 1
			if rules.Requests.Opens(target) {
				rank = 2
			}
		}
		if rank > bestRank {
			best, bestRank = target, rank
		}
	}
	return best
}

// ListenAhead listens for the allowed hosts that a program finds without asking: addresses, the loopback's
// names, those in a hosts file, and those that it has looked up before. It leaves out what isTaken.
// Where a port cannot be had, the host is left to the proxy.
func (t *Table) ListenAhead(hostsFile string, isTaken func(netip.AddrPort) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	type entry struct {
		addr netip.Addr
		host hostrule.Host
	}
	var entries []entry
	for name, addr := range t.given {
		entries = append(entries, entry{addr, hostrule.Host{Name: name}})
	}
	for _, addr := range hostrule.Loopback() {
		entries = append(entries, entry{addr, hostrule.Host{Name: hostrule.Localhost}})
	}
	for addr, host := range readHosts(hostsFile) {
		entries = append(entries, entry{addr, host})
	}
	rules := t.Rules()
	for _, rule := range rules.Allow {
		if host, isOne := rule.Host(); isOne && host.Name == "" {
			entries = append(entries, entry{host.Addr, host})
		}
	}
	tries := 0
	for _, e := range entries {
		for _, port := range rules.Ports(e.host) {
			if tries++; tries > maxAhead {
				return
			}
			at := netip.AddrPortFrom(e.addr, port)
			verdict := rules.Decide(hostrule.Target{Host: hostrule.Host{Addr: e.addr}, Port: port})
			if !isTaken(at) && verdict != hostrule.Denied {
				t.add(e.addr, e.host)
				t.listen(at)
			}
		}
	}
}

// listen reports whether the address is served.
func (t *Table) listen(at netip.AddrPort) bool {
	if !t.listening[at] && len(t.listening) < maxListeners && t.Listen(at) == nil {
		t.listening[at] = true
	}
	return t.listening[at]
}

// assign returns the address that stands for a name, once each of the ports is served there. A port fails if a
// server in the sandbox has it on every address. That server would get the connection, so the name then has none.
func (t *Table) assign(name string, ports []uint16) (netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	addr, isKnown := t.given[name]
	if !isKnown {
		if len(t.given) == maxListeners {
			return addr, false
		}
		if addr = t.last.Next(); !addr.IsValid() {
			addr = firstAddress
		}
		t.add(addr, hostrule.Host{Name: name})
		t.given[name], t.last = addr, addr
	}
	fails := func(port uint16) bool { return !t.listen(netip.AddrPortFrom(addr, port)) }
	return addr, !slices.ContainsFunc(ports, fails)
}

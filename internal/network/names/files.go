package names

import (
	"iter"
	"net/netip"
	"os"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// The files by which a sandbox's programs look names up. They are the host's own.
const (
	HostsFile    = "/etc/hosts"
	ResolverFile = "/etc/resolv.conf"
)

// ReadResolver returns the server that a program asks first, and the domains that it searches.
func ReadResolver(path string) (server netip.AddrPort, search []string) {
	const port = 53
	for words := range readLines(path) {
		switch words[0] {
		case "nameserver":
			if addr, err := netip.ParseAddr(words[1]); err == nil && !server.IsValid() && addr.Zone() == "" {
				server = netip.AddrPortFrom(hostrule.Canonical(addr), port)
			}
		case "search", "domain":
			for _, domain := range words[1:] {
				search = append(search, strings.ToLower(strings.TrimSuffix(domain, ".")))
			}
		}
	}
	if !server.IsValid() {
		server = netip.AddrPortFrom(hostrule.Loopback()[0], port)
	}
	return server, search
}

// readHosts yields each name of a hosts file, with its address.
func readHosts(path string) iter.Seq2[netip.Addr, hostrule.Host] {
	return func(yield func(netip.Addr, hostrule.Host) bool) {
		for words := range readLines(path) {
			addr, err := netip.ParseAddr(words[0])
			if err != nil || addr.IsUnspecified() || addr.Zone() != "" {
				continue
			}
			for _, name := range words[1:] {
				if host, err := hostrule.ParseHost(name); err == nil && !yield(addr.Unmap(), host) {
					return
				}
			}
		}
	}
}

// readLines yields the words of each line that has at least two before any comment.
func readLines(path string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		text, _ := os.ReadFile(path) // A program does without the file, too.
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			if words := strings.Fields(line); len(words) > 1 && !yield(words) {
				return
			}
		}
	}
}

package hostrule

import (
	"net/netip"
	"slices"
	"sync"
)

// Loopback returns the two addresses of Localhost.
func Loopback() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Canonical returns the address that a connection to addr really goes to.
func Canonical(addr netip.Addr) netip.Addr {
	addr = addr.Unmap().WithZone("")
	switch addr {
	case netip.IPv4Unspecified():
		return Loopback()[0]
	case netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	default:
		return addr
	}
}

// notPublic adds to the ranges that package netip knows as private or local.
var notPublic = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8",        // This means the local network.
		"100.64.0.0/10",    // Carriers, VPNs and one cloud's metadata use this.
		"168.63.129.16/32", // Azure's platform services are here.
		"192.0.0.0/24",     // This holds protocol assignments, and another cloud's metadata.
		"240.0.0.0/4",      // This is reserved, but used privately.
		"::/96",            // These are the IPv4-compatible addresses.
		"64:ff9b:1::/48",   // This is for local NAT64.
		"fec0::/10",        // These are the site-local addresses.
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

// IsPublic reports whether a Canonical address lies beyond this host and its networks.
func IsPublic(addr netip.Addr) bool {
	if inner, translated := embedded(addr); translated {
		addr = inner
	}
	contains := func(p netip.Prefix) bool { return p.Contains(addr) }
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !slices.ContainsFunc(notPublic(), contains)
}

// embedded returns the IPv4 address that NAT64 or 6to4 would take addr to.
func embedded(addr netip.Addr) (netip.Addr, bool) {
	switch bytes := addr.As16(); {
	case [12]byte(bytes[:12]) == [12]byte{0, 0x64, 0xff, 0x9b}:
		return netip.AddrFrom4([4]byte(bytes[12:])), true
	case [2]byte(bytes[:2]) == [2]byte{0x20, 0x02}:
		return netip.AddrFrom4([4]byte(bytes[2:6])), true
	default:
		return netip.Addr{}, false
	}
}

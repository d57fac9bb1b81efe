package hostrule

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Rule names hosts by one of a name, a suffix and a range.
type Rule struct {
	name string
	// suffix starts with a dot.
	suffix string
	prefix netip.Prefix
	// port is 0 if none was written.
	port uint16
}

// Parse accepts NAME, *.SUFFIX, ADDRESS or ADDRESS/BITS, each with an optional
// :PORT. IPv6 takes brackets before a port.
func Parse(pattern string) (r Rule, err error) {
	if strings.Contains(pattern, "://") {
		return r, pastedURL(pattern)
	}
	if strings.Contains(pattern, "@") {
		return r, errors.New("a host takes no user; write what follows the @, as in example.com:22")
	}
	if _, err := ParsePort(pattern); err == nil {
		return r, fmt.Errorf("%s is a port; write HOST:%[1]s, or --forward %[1]s for the host's loopback", pattern)
	}
	if before, _, hasPath := strings.Cut(pattern, "/"); hasPath {
		if r, err := Parse(before); err == nil && !r.prefix.IsValid() {
			return r, fmt.Errorf("a host takes no path; write %s", r)
		}
	}
	host, port, hasPort := splitPort(pattern)
	if hasPort {
		if r.port, err = ParsePort(port); err != nil {
			return r, err
		}
	}
	if address, bits, isRange := strings.Cut(host, "/"); isRange {
		r.prefix, err = parseRange(address, bits)
		return r, err
	}
	suffix, isWildcard := strings.CutPrefix(host, "*.")
	if strings.Contains(suffix, "*") || strings.HasPrefix(host, ".") {
		return r, fmt.Errorf("%.80q is no pattern; subdomains are written *.example.com, "+
			"and --net host opens every host", pattern)
	}
	parsed, err := ParseHost(suffix)
	switch {
	case err != nil:
		return r, err
	case isWildcard && parsed.Name == "":
		return r, fmt.Errorf("%.80q is no pattern; a range of addresses is written 192.0.2.0/24", pattern)
	case isWildcard:
		r.suffix = "." + parsed.Name
	case parsed.Name == "":
		r.prefix = netip.PrefixFrom(parsed.Addr, parsed.Addr.BitLen())
	default:
		r.name = parsed.Name
	}
	return r, nil
}

func splitPort(pattern string) (host, port string, hasPort bool) {
	inner, rest, closed := strings.Cut(pattern, "]")
	if closed && strings.HasPrefix(inner, "[") && strings.Contains(inner, ":") {
		// A range's length may stand inside the brackets or after them.
		if bits, port, hasPort := strings.Cut(rest, ":"); bits == "" || bits[0] == '/' {
			return inner[1:] + bits, port, hasPort
		}
	}
	// Several colons are those of an IPv6 address, unless the last follows the length of a range.
	last := strings.LastIndexByte(pattern, ':')
	if last < 0 || last != strings.IndexByte(pattern, ':') && !strings.Contains(pattern[:last], "/") {
		return pattern, "", false
	}
	return pattern[:last], pattern[last+1:], true
}

func parseRange(address, bits string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(address + "/" + bits)
	if err != nil {
		return prefix, fmt.Errorf("%.80q is not a range such as 192.0.2.0/24 or 2001:db8::/32", address+"/"+bits)
	}
	const mappedBits = 96
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return prefix.Masked(), nil
}

// pastedURL does not repeat the URL, which may hold a password.
func pastedURL(text string) error {
	form := "example.com or example.com:8443"
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		form = u.Host
		if u.Port() == "" && strings.Contains(u.Scheme, "ssh") {
			form += ":22"
		} else if u.Port() == "" && !strings.Contains(u.Scheme, "http") && !strings.HasPrefix(u.Scheme, "ws") {
			form += ":PORT"
		}
	}
	return fmt.Errorf("a URL is not a host; write %.80s", form)
}

// String returns the pattern in its one form.
func (r Rule) String() string {
	host := r.name
	switch {
	case r.suffix != "":
		host = "*" + r.suffix
	case r.prefix.IsSingleIP() && !r.prefix.Addr().IsUnspecified():
		host = r.prefix.Addr().String()
	case r.prefix.IsValid():
		host = r.prefix.String()
	}
	if r.port == 0 {
		return host
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(r.port))
}

func (r Rule) matches(h Host) bool {
	if h.Name == "" {
		return r.prefix.Contains(h.Addr)
	}
	return h.Name == r.name || r.suffix != "" && strings.HasSuffix(h.Name, r.suffix)
}

// Covers reports whether r, as a rule that allows, names t. The loopback's names all mean the same.
func (r Rule) Covers(t Target) bool {
	return (r.port != 0 || isWebPort(t.Port)) && r.coversAnyPort(t)
}

// coversAnyPort is Covers for a rule that denies.
func (r Rule) coversAnyPort(t Target) bool {
	isLoopback := r.name == Localhost || r.prefix.IsSingleIP() && Host{Addr: r.prefix.Addr()}.IsLocalhost()
	return (r.port == 0 || r.port == t.Port) && (r.matches(t.Host) || isLoopback && t.IsLocalhost())
}

// Port returns the port that was written, or 0.
func (r Rule) Port() uint16 { return r.port }

// Ports returns those that r allows.
func (r Rule) Ports() []uint16 {
	if r.port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{r.port}
}

// Host returns the host of a rule that names just one.
func (r Rule) Host() (Host, bool) {
	if r.prefix.IsSingleIP() {
		return Host{Addr: r.prefix.Addr()}, true
	}
	return Host{Name: r.name}, r.name != ""
}

// A List allows what one of Allow names and none of Deny. Without a port, a rule
// allows 80 and 443, and denies all.
type List struct {
	Allow, Deny []Rule
	// AllowsAll is for a proxy on the host's network, which is there only to swap secrets.
	AllowsAll bool
	// Requests says what may be asked of the hosts that are allowed.
	Requests Requests
}

// A Verdict is what a List says of a Target.
type Verdict int

// The verdicts.
const (
	// Unlisted means that no rule matches.
	Unlisted Verdict = iota
	// Denied means that a rule of Deny matches.
	Denied
	// ByWildcard allows a name, but only as far as it leads to a public address.
	ByWildcard
	// Allowed means that a rule of Allow gives the exact name, or holds the address.
	Allowed
)

// Decide judges a name by the rules on names, and an address by those on addresses.
func (l List) Decide(t Target) (verdict Verdict) {
	if l.denies(t.Host, t.Port) {
		return Denied
	}
	if l.AllowsAll {
		return Allowed
	}
	for _, r := range l.Allow {
		if r.matches(t.Host) && (r.port == t.Port || r.port == 0 && isWebPort(t.Port)) {
			if r.suffix == "" {
				return Allowed
			}
			verdict = ByWildcard
		}
	}
	return verdict
}

func (l List) denies(h Host, port uint16) bool {
	inner, translated := embedded(h.Addr)
	return slices.ContainsFunc(l.Deny, func(r Rule) bool {
		alias := translated && r.prefix.Contains(inner) || r.name == Localhost && slices.Contains(Loopback(), h.Addr)
		return (r.port == 0 || r.port == port) && (r.matches(h) || alias)
	})
}

// Ports returns those on which a host is allowed.
func (l List) Ports(h Host) (ports []uint16) {
	for _, r := range l.Allow {
		if r.matches(h) {
			ports = append(ports, r.Ports()...)
		}
	}
	slices.Sort(ports)
	return slices.DeleteFunc(slices.Compact(ports), func(port uint16) bool { return l.denies(h, port) })
}

// DeniesAddresses reports whether an allowed name could lead to a denied address.
func (l List) DeniesAddresses() bool {
	return slices.ContainsFunc(l.Deny, func(r Rule) bool { return r.prefix.IsValid() || r.name == Localhost })
}

// LoopbackTargets returns the ports of the host's loopback that the rules allow. A range
// that is wider than the loopback's own does not count.
func (l List) LoopbackTargets() (targets []netip.AddrPort) {
	for _, r := range l.Allow {
		for _, port := range r.Ports() {
			for _, addr := range Loopback() {
				host := Host{Name: r.name}
				isLocalName := r.name == Localhost || host.IsBeneathLocalhost() && !l.denies(host, port)
				named := isLocalName || r.prefix.Contains(addr) && r.prefix.Addr().IsLoopback()
				if named && !l.denies(Host{Addr: addr}, port) {
					targets = append(targets, netip.AddrPortFrom(addr, port))
				}
			}
		}
	}
	return targets
}

package hostrule

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxName, maxLabel = 253, 63
	// maxWritten leaves room for a name in a script of several bytes a letter.
	maxWritten = 4 * maxName

	labelCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
)

// Localhost is the name that always means the loopback, whatever a resolver says.
const Localhost = "localhost"

// A Host is a name in lower-case ASCII, or else an address.
type Host struct {
	Name string
	Addr netip.Addr
}

// String returns the name or the address.
func (h Host) String() string {
	if h.Name != "" {
		return h.Name
	}
	return h.Addr.String()
}

// IsLocalhost reports whether h is Localhost, or one of its addresses.
func (h Host) IsLocalhost() bool { return h.Name == Localhost || slices.Contains(Loopback(), h.Addr) }

// IsBeneathLocalhost reports whether h is a name such as app.localhost, which means the loopback too (RFC 6761).
func (h Host) IsBeneathLocalhost() bool { return strings.HasSuffix(h.Name, "."+Localhost) }

// A Target is what a command asks to connect to.
type Target struct {
	Host
	Port uint16
}

// String returns HOST:PORT.
func (t Target) String() string { return net.JoinHostPort(t.Host.String(), strconv.Itoa(int(t.Port))) }

// Rule returns the rule that names t alone.
func (t Target) Rule() Rule {
	if t.Name == "" {
		return Rule{prefix: netip.PrefixFrom(t.Addr, t.Addr.BitLen()), port: t.Port}
	}
	return Rule{name: t.Name, port: t.Port}
}

// Pattern returns the narrowest usual pattern that allows t.
func (t Target) Pattern() string {
	if isWebPort(t.Port) {
		return t.Host.String()
	}
	return t.String()
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

// ParseTarget takes a host without brackets, and a port.
func ParseTarget(host, port string) (t Target, err error) {
	if t.Host, err = ParseHost(host); err != nil {
		return t, err
	}
	t.Port, err = ParsePort(port)
	return t, err
}

// ParsePort accepts a port in decimal.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%.20q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

// ParseHost accepts a name, in any case or script, or an address in any spelling
// that the C library takes.
func ParseHost(text string) (Host, error) {
	bad := func(why string) (Host, error) { return Host{}, fmt.Errorf("%.80q is not a host: %s", text, why) }
	if len(text) > maxWritten {
		return bad("it is too long")
	}
	if strings.Contains(text, ":") {
		addr, err := netip.ParseAddr(text)
		if err != nil || addr.Zone() != "" {
			return bad("it has a colon, and is no IPv6 address without a zone")
		}
		return Host{Addr: Canonical(addr)}, nil
	}
	name, err := toASCII(text)
	if err != nil {
		return bad(err.Error())
	}
	name = strings.TrimSuffix(name, ".")
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > maxLabel || len(name) > maxName || strings.Trim(label, labelCharacters) != "" {
			return bad("a name is letters, digits, - and _, in parts of up to 63 with single dots between")
		}
	}
	// As in a URL, what ends in a number is an address or nothing.
	if last := labels[len(labels)-1]; strings.Trim(last, "0123456789") != "" && !isNumber(last) {
		return Host{Name: name}, nil
	}
	addr, ok := parseIPv4(labels)
	if !ok {
		return bad("it ends in a number, and is no IPv4 address")
	}
	return Host{Addr: Canonical(addr)}, nil
}

func toASCII(text string) (string, error) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text), nil
	}
	name, err := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false)).ToASCII(text)
	if err != nil || !utf8.ValidString(text) {
		return "", errors.New("it is no valid international name")
	}
	return name, nil
}

func isNumber(label string) bool {
	_, ok := parseNumber(label)
	return ok
}

func parseNumber(label string) (uint64, bool) {
	base := 10
	if digits, isHex := strings.CutPrefix(label, "0x"); isHex {
		label = "0" + digits
		base = 16
	} else if label[0] == '0' {
		base = 8
	}
	number, err := strconv.ParseUint(label, base, 32)
	return number, err == nil
}

// parseIPv4 follows inet_aton(3): the last part fills all the bytes that are left.
func parseIPv4(parts []string) (netip.Addr, bool) {
	var bits uint64
	for i, part := range parts {
		width := 8
		if i == len(parts)-1 {
			width = 32 - 8*i
		}
		number, ok := parseNumber(part)
		if !ok || len(parts) > 4 || number>>width != 0 {
			return netip.Addr{}, false
		}
		bits = bits<<width | number
	}
	return netip.AddrFrom4([4]byte{byte(bits >> 24), byte(bits >> 16), byte(bits >> 8), byte(bits)}), true
}

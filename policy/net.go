package policy

import (
	"fmt"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// A Host is a name such as "example.com", a wildcard for subdomains such as
// "*.example.com", an address or a CIDR range. Each may end in ":PORT", before
// which IPv6 takes brackets. A Host may also be a group, such as "@npm".
type Host string

// UnmarshalText accepts those forms, and keeps the spelling.
func (h *Host) UnmarshalText(text []byte) error {
	if strings.HasPrefix(string(text), "@") {
		return keepIfValid(h, text, hostrule.ParseGroups)
	}
	return keepIfValid(h, text, hostrule.Parse)
}

// A Request names HTTP requests, as "METHOD HOST[:PORT]/PATH". METHOD may be "*", or a list such as
// "GET,POST". In PATH, "*" stands for any part of one segment, and "**" for any number of segments.
type Request string

// UnmarshalText accepts that form, and keeps the spelling.
func (r *Request) UnmarshalText(text []byte) error {
	return keepIfValid(r, text, hostrule.ParseRequest)
}

// A Push names branches of a git repository, as "HOST[:PORT]/REPOSITORY:BRANCHES". Commas separate
// branches, in which "*" stands for any text.
type Push string

// UnmarshalText accepts that form, and keeps the spelling.
func (p *Push) UnmarshalText(text []byte) error { return keepIfValid(p, text, hostrule.ParsePush) }

// A Secret names a variable and the host that gets its value, as "NAME@HOST[:PORT]". Inside,
// the variable holds a stand-in, which the proxy swaps in the headers of requests to that host.
type Secret string

// UnmarshalText accepts that form, and keeps the spelling.
func (s *Secret) UnmarshalText(text []byte) error { return keepIfValid(s, text, hostrule.ParseSecret) }

func keepIfValid[T ~string, R any](target *T, text []byte, parse func(string) (R, error)) error {
	if _, err := parse(string(text)); err != nil {
		return err
	}
	*target = T(text)
	return nil
}

// A Port is a TCP port, from 1.
type Port uint16

// Parse accepts a port in decimal.
func (p *Port) Parse(text string) error {
	port, err := hostrule.ParsePort(text)
	*p = Port(port)
	return err
}

// UnmarshalJSON accepts what Parse does, quoted or not.
func (p *Port) UnmarshalJSON(data []byte) error { return parseJSONNumber(data, p.Parse) }

// A Publication shows a port of the sandbox on the host's loopback. It is
// written "PORT" or "HOSTPORT:PORT". A Host of 0 asks for any free port.
type Publication struct {
	Host, Inside Port
}

// MarshalText implements encoding.TextMarshaler.
func (p Publication) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d:%d", p.Host, p.Inside), nil
}

// UnmarshalText accepts both forms.
func (p *Publication) UnmarshalText(text []byte) error {
	host, inside, both := strings.Cut(string(text), ":")
	if !both {
		inside = host
	}
	picksFree := both && host == "0"
	if p.Host.Parse(host) != nil && !picksFree || p.Inside.Parse(inside) != nil {
		return fmt.Errorf("%.80q is not PORT or HOSTPORT:PORT, such as 3000, 8080:3000 or 0:3000; "+
			"the address is always the host's loopback", text)
	}
	return nil
}

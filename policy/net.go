package policy

import (
	"fmt"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// A Host is a name such as "example.com", a wildcard for subdomains such as
// "*.example.com", an address or a CIDR range. Each may end in ":PORT", before
// which IPv6 takes brackets.
type Host string

// UnmarshalText accepts those forms, and keeps the spelling.
func (h *Host) UnmarshalText(text []byte) error {
	if _, err := hostrule.Parse(string(text)); err != nil {
		return err
	}
	*h = Host(text)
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
// written "PORT" or "HOSTPORT:PORT".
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
	if p.Host.Parse(host) != nil || p.Inside.Parse(inside) != nil {
		return fmt.Errorf("%.80q is not PORT or HOSTPORT:PORT, such as 3000 or 8080:3000; "+
			"the address is always the host's loopback", text)
	}
	return nil
}

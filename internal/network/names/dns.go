package names

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// lifetime is how long a program may keep an answer, in seconds.
const lifetime = 60

// Serve answers the queries that reach conn, until that is closed.
func (t *Table) Serve(conn net.PacketConn) {
	query := make([]byte, 512)
	for {
		n, client, err := conn.ReadFrom(query)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if answer := t.Answer(query[:n]); answer != nil {
			_, _ = conn.WriteTo(answer, client) // The client asks again.
		}
	}
}

// Answer returns the reply to a DNS query, or nil if it is none. A name that is not allowed does not
// exist, which no client tries again.
func (t *Table) Answer(query []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, Authoritative: true,
			RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	var addr netip.Addr
	if addr, reply.RCode = t.resolve(question); addr.IsValid() {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: lifetime},
			Body:   &dnsmessage.AResource{A: addr.As4()},
		}}
	}
	packed, _ := reply.Pack() // A name that cannot be packed gets no reply.
	return packed
}

func (t *Table) resolve(question dnsmessage.Question) (netip.Addr, dnsmessage.RCode) {
	host, err := hostrule.ParseHost(question.Name.String())
	if err != nil || host.Name == "" || host.IsLocalhost() {
		return netip.Addr{}, dnsmessage.RCodeNameError
	}
	if host.IsBeneathLocalhost() {
		if question.Type != dnsmessage.TypeA {
			return netip.Addr{}, dnsmessage.RCodeSuccess
		}
		return hostrule.Loopback()[0], dnsmessage.RCodeSuccess
	}
	rules := t.Rules()
	ports := rules.Ports(host)
	isDenied := rules.Decide(hostrule.Target{Host: host, Port: 443}) == hostrule.Denied
	isMeant := !t.isIncidental(host.Name)
	if isMeant && !isDenied && t.MayAsk(host) {
		ports = append(ports, 80, 443) // A lookup does not tell the port.
	}
	switch {
	case len(ports) == 0:
		if isMeant && question.Type == dnsmessage.TypeA {
			t.Refused(host.Name, isDenied)
		}
		return netip.Addr{}, dnsmessage.RCodeNameError
	case question.Type != dnsmessage.TypeA:
		return netip.Addr{}, dnsmessage.RCodeSuccess
	}
	if addr, ok := t.assign(host.Name, ports); ok {
		return addr, dnsmessage.RCodeSuccess
	}
	return netip.Addr{}, dnsmessage.RCodeServerFailure
}

// isIncidental reports whether a name is this machine's own, or one that a resolver made by adding a domain.
func (t *Table) isIncidental(name string) bool {
	own, _ := os.Hostname() // Without one, no name is this machine's.
	isAdded := func(domain string) bool { return strings.HasSuffix(name, "."+domain) }
	return strings.EqualFold(name, own) || slices.ContainsFunc(t.Search, isAdded)
}

package proxy

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/report"
)

const patience = time.Minute

// zone is all that the fake resolver knows.
var zone = map[string]string{
	"a.example.com": "192.0.2.1", "inner.example.com": "10.0.0.1", "own.example.com": "192.0.2.99",
	"mixed.example.com": "::ffff:127.0.0.1 192.0.2.2", "dead.example.com": "192.0.2.250 192.0.2.3",
}

// A refusalLog is a Recorder that keeps the events, and the refusals among them.
type refusalLog struct {
	mu      sync.Mutex
	refused []report.Denial
	events  []report.Event
}

func (l *refusalLog) Record(e report.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, e)
	if !e.Allowed {
		l.refused = append(l.refused, report.Denial{Op: e.Op, Target: e.Target, Allow: e.Allow})
	}
}

func (*refusalLog) Unreachable(string, error) {}

// A rig is a proxy whose every connection goes to one server on the loopback.
type rig struct {
	log     refusalLog
	t       *testing.T
	server  *Server
	gate    *Gate
	proxy   *Proxy
	address string

	mu   sync.Mutex
	seen []string
}

func newRig(t *testing.T, limits Limits, rules, origin string, env map[string]string) *rig {
	t.Helper()
	var list hostrule.List
	for pattern := range strings.FieldsSeq(rules) {
		rule, err := hostrule.Parse(strings.TrimPrefix(pattern, "!"))
		testhost.Must(t, err)
		if pattern[0] == '!' {
			list.Deny = append(list.Deny, rule)
		} else {
			list.Allow = append(list.Allow, rule)
		}
	}
	gate, err := NewGate(list, func(name string) string { return env[name] })
	testhost.Must(t, err)
	limits.Drain = 0 // The clients end after the server.
	listener := listen(t)
	r := &rig{t: t, gate: gate, address: listener.Addr().String()}
	r.server = NewServer(limits, &r.log)
	gate.Own = func() []netip.Addr { return []netip.Addr{netip.MustParseAddr("192.0.2.99")} }
	gate.Lookup = func(_ context.Context, name string) (found []netip.Addr, _ error) {
		r.note(name)
		for text := range strings.FieldsSeq(zone[name]) {
			found = append(found, netip.MustParseAddr(text))
		}
		return found, nil
	}
	gate.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		if to.Addr().String() == "192.0.2.250" {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		r.note(to.String())
		return dialHost(ctx, netip.MustParseAddrPort(origin))
	}
	r.proxy = r.server.NewProxy(gate)
	r.proxy.Serve(listener)
	t.Cleanup(func() { r.server.Close() })
	return r
}

func (r *rig) note(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = append(r.seen, what)
}

// history lists the lookups and dials.
func (r *rig) history() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.seen, " ")
}

// get speaks to the proxy in a scheme, http or socks5.
func (r *rig) get(scheme, target string) (status int, body string) {
	r.t.Helper()
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: r.address}),
		DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: patience}).Get(target)
	if err != nil {
		return 0, err.Error()
	}
	return readResponse(r.t, response)
}

func readResponse(t *testing.T, response *http.Response) (status int, body string) {
	t.Helper()
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testhost.Must(t, err)
	return response.StatusCode, string(text)
}

// send writes a raw request, and reads the head of its answer.
func (r *rig) send(request string) (*net.TCPConn, *bufio.Reader, *http.Response) {
	r.t.Helper()
	conn := dial(r.t, r.address)
	_, _ = io.WriteString(conn, request) // A refusal may come before its end.
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil)
	testhost.Must(r.t, err)
	return conn, reader, response
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testhost.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func dial(t *testing.T, address string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	testhost.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testhost.Must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn.(*net.TCPConn)
}

// serveEach returns the address of a server.
func serveEach(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// echoAtEnd answers only once the client has closed its half.
func echoAtEnd(conn net.Conn) {
	data, _ := io.ReadAll(conn)
	_, _ = conn.Write(data)
}

package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// This file serves the connections that are opened: those to a host with a secret or a rule on requests.

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

var errNotHTTP = errors.New("a secret or a rule on requests names it, so it takes only HTTP; " +
	"give that rule the port that it is meant for")

// open reads what a client sends to target as HTTP, inside TLS or not.
func (p *Proxy) open(c *client, target hostrule.Target) {
	c.target = target
	conn, err := p.greet(c)
	if err != nil {
		if !errors.Is(err, io.EOF) {
			p.noteFailure(target.String(), err)
		}
		c.Close()
		return
	}
	select {
	case p.toOpened() <- conn:
	case <-c.ctx.Done():
	}
}

// greet returns the connection that carries a client's HTTP.
func (p *Proxy) greet(c *client) (net.Conn, error) {
	_ = c.SetDeadline(time.Now().Add(p.limits.Handshake)) // If the client is gone, the read fails.
	defer c.SetDeadline(time.Time{})                      //nolint:errcheck // Likewise.
	switch first, err := c.peek(); {
	case err != nil:
		return nil, io.EOF // Some clients connect ahead, and then have no use for it.
	case 'A' <= first && first <= 'Z':
		return c, nil
	case first != tlsHandshake:
		return nil, errNotHTTP
	}
	conn := tls.Server(&batchingConn{client: c}, &tls.Config{
		NextProtos:             []string{"h2", "http/1.1"},
		SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName != "" && !isHost(hello.ServerName, c.target) {
				return nil, fmt.Errorf("it asked for another host, %.80q", hello.ServerName)
			}
			return p.gate.Authority.Leaf(c.target.Host)
		},
	})
	if err := conn.HandshakeContext(c.ctx); err != nil {
		return nil, fmt.Errorf("cordon opens its TLS, and a client's handshake failed: %w", err)
	}
	return conn, nil
}

// isHost reports whether a name is that of t.
func isHost(name string, t hostrule.Target) bool {
	host, err := hostrule.ParseHost(name)
	return err == nil && (host == t.Host || host.IsLocalhost() && t.IsLocalhost())
}

// startOpened starts the HTTP server for opened connections, and returns the channel that it takes them from.
func (p *Proxy) startOpened() chan<- net.Conn {
	return p.startServer(&http.Server{Handler: http.HandlerFunc(p.serveOpened)})
}

func (p *Proxy) serveOpened(w http.ResponseWriter, r *http.Request) {
	c := clientOf(r.Context())
	named := url.URL{Host: r.Host}
	isOtherPort := named.Port() != "" && named.Port() != strconv.Itoa(int(c.target.Port))
	switch {
	case r.Method == http.MethodConnect, r.URL.Opaque != "":
		http.Error(w, bodyPrefix+"a request to this host must name a path", http.StatusBadRequest)
	case !isHost(named.Hostname(), c.target), isOtherPort:
		p.recorder.Record(requestEvent(r, c.target))
		http.Error(w, fmt.Sprintf("%sthis connection leads to %s, and the request names another host",
			bodyPrefix, c.target), http.StatusMisdirectedRequest)
	default:
		r.URL.Scheme = "http"
		if r.TLS != nil {
			r.URL.Scheme = "https"
		}
		// Among the loopback's names, the server must have a certificate for the one that the client used.
		target := c.target
		if target.Host, _ = hostrule.ParseHost(named.Hostname()); p.gate.Rules().Decide(target) == hostrule.Unlisted {
			target = c.target
		}
		p.relay(r.Context(), w, r, target)
	}
}

// newTLSTransport verifies each server by the name that the client asked for, before it sends anything.
func (p *Proxy) newTLSTransport(withHTTP2 bool) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := p.dialRoute(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return newReadingConn(conn), nil
		},
		TLSClientConfig:     &tls.Config{RootCAs: p.gate.Authority.Roots()},
		TLSHandshakeTimeout: p.limits.Dial,
		ForceAttemptHTTP2:   withHTTP2,
	}
}

func (p *Proxy) dialRoute(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.limits.Dial)
	defer cancel()
	return p.gate.connect(ctx, routeOf(ctx))
}

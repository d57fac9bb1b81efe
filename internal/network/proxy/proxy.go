package proxy

import (
	"context"
	"io"
	"net"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// A proxy serves one port, and tells SOCKS from HTTP by a client's first byte.
type proxy struct {
	*Server
	gate *Gate
	// toHTTP takes the clients that speak HTTP.
	toHTTP func() chan<- net.Conn
	// direct and chained carry plain requests, without and with an upstream proxy.
	direct, chained *httputil.ReverseProxy
	buffers         buffers
}

// Proxy serves HTTP, CONNECT and SOCKS5 on a listener in the sandbox.
func (s *Server) Proxy(inside net.Listener, gate *Gate) {
	p := &proxy{Server: s, gate: gate}
	if gate.recorder == nil {
		gate.recorder = s.recorder
	}
	// Most commands never connect, and should not pay for the set-up.
	p.toHTTP = sync.OnceValue(func() chan<- net.Conn { return p.startHTTP(inside.Addr()) })
	s.serve(inside, p.dispatch)
}

// dispatch hands a new client to the server for its protocol.
func (p *proxy) dispatch(c *client) {
	if err := c.SetDeadline(time.Now().Add(p.limits.Handshake)); err != nil {
		c.Close()
		return
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(c, first); err != nil {
		c.Close()
		return
	}
	c.unread = first
	switch {
	case first[0] == socksVersion:
		p.serveSOCKS(c)
	case first[0] < 'A' || first[0] > 'Z':
		c.Close() // It speaks SOCKS4 or TLS, and would wait for an answer in vain.
	default:
		_ = c.SetDeadline(time.Time{}) // Package http sets its own.
		select {
		case p.toHTTP() <- c:
		case <-c.ctx.Done():
		}
	}
}

// tunnel connects to target, sends the client the reply for the outcome, and joins the two.
func (p *proxy) tunnel(c *client, target hostrule.Target, reply func(error) []byte) {
	ctx, cancel := context.WithTimeout(c.ctx, p.limits.Dial)
	defer cancel()
	peer, err := p.dial(ctx, c, target)
	p.noteFailure(target.String(), err)
	_ = c.SetDeadline(time.Time{})
	_, _ = c.Write(reply(err)) // If the client is gone, join finds that out.
	if err != nil {
		c.Close()
		return
	}
	c.join(peer, p.hold(c), func() {})
}

func (p *proxy) dial(ctx context.Context, c *client, target hostrule.Target) (net.Conn, error) {
	r, err := p.gate.admit(ctx, "https", target)
	if err != nil {
		return nil, err
	}
	c.admitted.Store(true)
	return p.gate.connect(ctx, r)
}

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
	s.serve(inside, func(c *client) {
		first := make([]byte, 1)
		err := c.SetDeadline(time.Now().Add(s.limits.Handshake))
		if err == nil {
			_, err = io.ReadFull(c, first)
		}
		switch c.unread = first; {
		case err != nil:
			c.Close()
		case first[0] == socksVersion:
			p.serveSOCKS(c)
		case first[0] < 'A' || first[0] > 'Z':
			c.Close() // SOCKS4 or TLS, which would wait for an answer in vain
		default:
			_ = c.SetDeadline(time.Time{}) // package http sets its own
			select {
			case p.toHTTP() <- c:
			case <-c.ctx.Done():
			}
		}
	})
}

// tunnel connects to target, sends the client answer's reply, and joins the two.
func (p *proxy) tunnel(c *client, target hostrule.Target, answer func(error) []byte) {
	ctx, cancel := context.WithTimeout(c.ctx, p.limits.Dial)
	defer cancel()
	var far net.Conn
	w, err := p.gate.admit(ctx, "https", target)
	if err == nil {
		c.settled.Store(true)
		far, err = p.gate.connect(ctx, w)
	}
	p.noteFailure(target.String(), err)
	_ = c.SetDeadline(time.Time{})
	_, _ = c.Write(answer(err)) // if the client is gone, join finds that out
	if err != nil {
		c.Close()
		return
	}
	c.join(far, p.hold(c), func() {})
}

package proxy

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// A Proxy takes a sandbox's connections to the hosts that its Gate allows.
type Proxy struct {
	*Server
	// Login, if set, is the USER:PASSWORD without which no client reaches a host that has a secret.
	Login string
	// OpenPage, if set, is given each web page that a command wants opened on the host.
	OpenPage func(address string) error

	gate *Gate
	// toHTTP takes the clients that speak HTTP to the proxy, and toOpened those that speak it to an opened host.
	toHTTP, toOpened func() chan<- net.Conn
	relays           relays
	buffers          buffers
}

// NewProxy returns a Proxy that serves nothing yet.
func (s *Server) NewProxy(gate *Gate) *Proxy {
	p := &Proxy{Server: s, gate: gate}
	gate.recorder = s.recorder
	// Most commands never connect, and should not pay for the set-up.
	p.toHTTP = sync.OnceValue(p.startHTTP)
	p.toOpened = sync.OnceValue(p.startOpened)
	p.relays = p.newRelays()
	return p
}

// Serve serves HTTP, CONNECT and SOCKS5 on a listener in the sandbox.
func (p *Proxy) Serve(inside net.Listener) { p.serve(inside, p.dispatch) }

// ServeDirect is for clients that know no proxy. It takes each connection to a listener in the sandbox for one
// to the target that find then returns.
func (p *Proxy) ServeDirect(inside net.Listener, find func() hostrule.Target) {
	p.serve(inside, func(c *client) {
		defer p.hold(c)()
		p.tunnel(c, find(), func(err error) []byte {
			if err != nil {
				dropUnsent(c.Conn) // Only a reset can tell of the failure.
			}
			return nil
		})
	})
}

// dispatch tells SOCKS from HTTP by a client's first byte, and hands it to the server for that.
func (p *Proxy) dispatch(c *client) {
	if err := c.SetDeadline(time.Now().Add(p.limits.Handshake)); err != nil {
		c.Close()
		return
	}
	switch first, err := c.peek(); {
	case err == nil && first == socksVersion:
		p.serveSOCKS(c)
	case err != nil || first < 'A' || first > 'Z':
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
// A target that is opened is connected to only for a request.
func (p *Proxy) tunnel(c *client, target hostrule.Target, reply func(error) []byte) {
	var peer net.Conn
	r, err := p.gate.admit(c.ctx, "https", target)
	c.admitted.Store(err == nil)
	if err == nil && !p.gate.opens(target) {
		peer, err = p.dialRoute(context.WithValue(c.ctx, routeKey{}, r), "", "")
	}
	p.noteFailure(target.String(), err)
	_ = c.SetDeadline(time.Time{})
	if answer := reply(err); answer != nil {
		_, _ = c.Write(answer) // If the client is gone, the next read finds that out.
	}
	switch {
	case err != nil:
		c.Close()
	case peer == nil:
		p.open(c, target)
	default:
		c.join(peer, p.hold(c), func() {})
	}
}

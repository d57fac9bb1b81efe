// Package proxy carries a sandbox's connections: out to allowed hosts, by HTTP,
// CONNECT and SOCKS5, and both ways between single loopback ports. It runs
// outside the sandbox, and opens TLS only for the hosts that have a secret or a rule on requests.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/report"
)

// Limits keep one client from stalling the others, or growing memory.
type Limits struct {
	Connections, HeaderBytes int
	// Handshake is the time for a request's header, Dial that for reaching its
	// host, and Idle how long a connection may carry nothing.
	Handshake, Dial, Idle time.Duration
	// HalfClosed takes the place of Idle once a plain HTTP client has ended its side. One that waits for
	// its answer cannot be told from one that has given up.
	HalfClosed time.Duration
	// Drain is how long Close waits for what the sandbox has sent to leave.
	Drain time.Duration
}

// DefaultLimits are those of a sandbox.
var DefaultLimits = Limits{
	Connections: 4096, HeaderBytes: 32 << 10,
	Handshake: 10 * time.Second, Dial: 30 * time.Second, Idle: time.Hour, Drain: 10 * time.Second,
	HalfClosed: 2 * time.Second,
}

// A DialFunc connects to one address.
type DialFunc func(context.Context, netip.AddrPort) (net.Conn, error)

// A Server holds all the listeners and connections of one sandbox.
type Server struct {
	limits   Limits
	recorder Recorder
	ctx      context.Context
	cancel   context.CancelFunc

	mu        sync.Mutex
	isClosed  bool
	listeners []net.Listener
	clients   map[*client]struct{}
	// sending holds the clients that may still have data from the sandbox.
	sending map[*client]struct{}
	drained chan struct{}
}

// NewServer returns a Server that serves nothing yet.
func NewServer(limits Limits, recorder Recorder) *Server {
	s := &Server{limits: limits, recorder: recorder, clients: map[*client]struct{}{}, sending: map[*client]struct{}{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Forward joins each connection to a listener in the sandbox with the first of
// the host's addresses that answers.
func (s *Server) Forward(inside net.Listener, to []netip.AddrPort) {
	s.serve(inside, func(c *client) {
		sent := s.hold(c)
		defer sent()
		peer, err := s.dialPort(c, dialHost, to)
		s.noteFailure(fmt.Sprintf("the host's port %d", to[0].Port()), err)
		if err == nil {
			target := hostrule.Target{Host: hostrule.Host{Name: hostrule.Localhost}, Port: to[0].Port()}
			s.recorder.Record(report.Event{Allowed: true, Op: report.Connect, Target: target.String()})
			c.join(peer, sent, func() {})
		}
	})
}

// Publish is Forward the other way round.
func (s *Server) Publish(host net.Listener, dialInside DialFunc, to []netip.AddrPort) {
	s.serve(host, func(c *client) {
		sent := s.hold(c)
		defer sent()
		if peer, err := s.dialPort(c, dialInside, to); err == nil {
			c.join(peer, func() {}, sent)
		}
	})
}

func (s *Server) dialPort(c *client, dial DialFunc, to []netip.AddrPort) (net.Conn, error) {
	c.admitted.Store(true)
	ctx, cancel := context.WithTimeout(s.ctx, s.limits.Dial)
	defer cancel()
	peer, err := dialFirst(ctx, dial, to)
	if err != nil {
		logrus.WithError(err).Debugf("nothing answers at %v", to)
		c.abort()
	}
	return peer, err
}

// serve accepts connections in the background, and calls handle for each, which must close it.
func (s *Server) serve(listener net.Listener, handle func(*client)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		listener.Close()
		return
	}
	s.listeners = append(s.listeners, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(50 * time.Millisecond) // Descriptors or memory are short.
			default:
				if c := s.addClient(conn); c != nil {
					go handle(c)
				}
			}
		}
	}()
}

// addClient makes room, at the limit, by dropping the oldest client that has not
// asked for anything yet. If there is none, it closes conn and returns nil.
func (s *Server) addClient(conn net.Conn) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.clients) >= s.limits.Connections {
		var oldest *client
		for c := range s.clients {
			if !c.admitted.Load() && (oldest == nil || c.arrived.Before(oldest.arrived)) {
				oldest = c
			}
		}
		if oldest != nil {
			delete(s.clients, oldest)
			go oldest.Close()
		}
	}
	if len(s.clients) >= s.limits.Connections || s.ctx.Err() != nil {
		conn.Close()
		return nil
	}
	c := newClient(s, conn)
	s.clients[c] = struct{}{}
	return c
}

func (s *Server) forget(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, c)
}

// hold keeps Close waiting until sent is called.
func (s *Server) hold(c *client) (sent func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending[c] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sending, c)
		if len(s.sending) == 0 && s.drained != nil {
			close(s.drained)
			s.drained = nil
		}
	}
}

// Close passes on what the sandbox sent before it ended, and ends every
// connection. It returns how many it had to reset, since their data was not taken.
func (s *Server) Close() (cut int) {
	defer s.cancel()
	s.mu.Lock()
	s.isClosed = true
	for _, listener := range s.listeners {
		listener.Close()
	}
	drained := make(chan struct{})
	waits := len(s.sending) > 0
	s.drained = drained
	s.mu.Unlock()
	if waits {
		select {
		case <-drained:
		case <-time.After(s.limits.Drain):
		}
	}
	s.mu.Lock()
	late := slices.Collect(maps.Keys(s.sending))
	s.mu.Unlock()
	for _, c := range late {
		c.abort()
	}
	return len(late)
}

package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

const (
	// bufferSize is what each direction of a quiet connection holds.
	bufferSize = 8 << 10
	// burst is how long a busy connection is left to the kernel's splice. It is short,
	// since splice needs pipes, which count against a small quota of the user's.
	burst = 250 * time.Millisecond
)

// A client is an accepted connection, which is closed once it idles.
type client struct {
	net.Conn
	server  *Server
	arrived time.Time
	// admitted says that it has asked for something allowed.
	admitted atomic.Bool
	// mayBeGone says that it has ended its side while a plain request was under way.
	mayBeGone atomic.Bool
	// unread holds bytes that were read from Conn ahead of their use.
	unread []byte
	// target is where an opened connection leads.
	target hostrule.Target
	idle   *time.Timer
	// peer is the other end, once they are joined.
	peer atomic.Pointer[net.Conn]
	// ctx ends with the connection.
	ctx    context.Context
	cancel context.CancelFunc
}

func newClient(s *Server, conn net.Conn) *client {
	c := &client{Conn: conn, server: s, arrived: time.Now()}
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	c.idle = time.AfterFunc(s.limits.Idle, c.cancel)
	context.AfterFunc(c.ctx, func() { c.Close() })
	return c
}

// touch restarts the idle timer.
func (c *client) touch() {
	limit := c.server.limits.Idle
	if c.mayBeGone.Load() {
		limit = min(limit, c.server.limits.HalfClosed)
	}
	if c.ctx.Err() == nil {
		c.idle.Reset(limit)
	}
}

func (c *client) Read(p []byte) (n int, err error) {
	if len(c.unread) > 0 {
		n = copy(p, c.unread)
		c.unread = c.unread[n:]
		return n, nil
	}
	n, err = c.Conn.Read(p)
	if n > 0 {
		c.touch()
	}
	return n, err
}

// peek returns the byte that the next Read starts with.
func (c *client) peek() (byte, error) {
	if len(c.unread) == 0 {
		first := make([]byte, 1)
		if _, err := io.ReadFull(c, first); err != nil {
			return 0, err
		}
		c.unread = first
	}
	return c.unread[0], nil
}

func (c *client) Write(p []byte) (int, error) {
	c.touch()
	return c.Conn.Write(p)
}

func (c *client) CloseWrite() error { return closeWrite(c.Conn) }

func (c *client) Close() error {
	c.cancel()
	c.idle.Stop()
	c.server.forget(c)
	return c.Conn.Close()
}

// abort ends the connection with a reset, so that a failure does not pass for an end of data.
func (c *client) abort() {
	dropUnsent(c.Conn)
	if peer := c.peer.Load(); peer != nil {
		dropUnsent(*peer)
		(*peer).Close()
	}
	c.Close()
}

func dropUnsent(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // It may be closed already.
	}
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// join carries both directions until both have ended, and then closes both connections.
// It calls afterClient when the client has sent all, and afterPeer when the peer has.
func (c *client) join(peer net.Conn, afterClient, afterPeer func()) {
	c.peer.Store(&peer)
	context.AfterFunc(c.ctx, func() { peer.Close() })
	defer c.Close()
	carry := func(to, from net.Conn, first []byte, after func()) {
		defer after()
		switch err := c.pump(to, from, first); {
		case err == nil:
			_ = closeWrite(to) // If it is gone, the other direction ends too.
		case errors.As(err, new(writeError)):
			// What that end sent before it went is still to be passed on.
		default:
			c.abort()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { carry(c.Conn, peer, nil, afterPeer) })
	carry(peer, c.Conn, c.unread, afterClient)
	both.Wait()
}

// A writeError means that the receiving end is gone.
type writeError struct{ error }

// pump writes data, and then copies until from ends. A full buffer is the sign of a busy connection.
func (c *client) pump(to, from net.Conn, data []byte) error {
	buffer := make([]byte, bufferSize)
	var err error
	for {
		if len(data) > 0 {
			c.touch()
			if _, err := to.Write(data); err != nil {
				return writeError{err}
			}
		}
		if err == nil && len(data) == bufferSize {
			err = c.splice(to, from)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var n int
		n, err = from.Read(buffer)
		data = buffer[:n]
	}
}

// splice returns nil when the burst is over, and io.EOF when the data is.
func (c *client) splice(to, from net.Conn) error {
	if err := from.SetReadDeadline(time.Now().Add(burst)); err != nil {
		return err
	}
	_, err := io.Copy(to, from)
	c.touch()
	switch {
	case err == nil:
		return io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		return from.SetReadDeadline(time.Time{})
	case errors.Is(err, syscall.EPIPE):
		return writeError{err}
	default:
		return err
	}
}

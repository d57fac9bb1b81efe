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
)

const (
	// bufferSize is what each direction of a quiet connection holds.
	bufferSize = 8 << 10
	// burst is how long a busy one is then left to the kernel's splice, whose pipes
	// count against a small allowance of the user's.
	burst = 250 * time.Millisecond
)

// A client is an accepted connection, which is closed once it idles.
type client struct {
	net.Conn
	server  *Server
	arrived time.Time
	// settled says that it has asked for something allowed.
	settled atomic.Bool
	// unread was taken from Conn already.
	unread []byte
	idle   *time.Timer
	// far is the other end, once they are joined.
	far atomic.Pointer[net.Conn]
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

func (c *client) touch() {
	if c.ctx.Err() == nil {
		c.idle.Reset(c.server.limits.Idle)
	}
}

func (c *client) Read(p []byte) (n int, err error) {
	if len(c.unread) > 0 {
		n = copy(p, c.unread)
		c.unread = c.unread[n:]
		return n, nil
	}
	if n, err = c.Conn.Read(p); n > 0 {
		c.touch()
	}
	return n, err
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
	if far := c.far.Load(); far != nil {
		dropUnsent(*far)
		(*far).Close()
	}
	c.Close()
}

func dropUnsent(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it may be closed already
	}
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// join carries both directions until both have ended, and calls back after each.
func (c *client) join(far net.Conn, afterOwn, afterFar func()) {
	c.far.Store(&far)
	context.AfterFunc(c.ctx, func() { far.Close() })
	defer c.Close()
	carry := func(to, from net.Conn, first []byte, after func()) {
		defer after()
		switch err := c.pump(to, from, first); {
		case err == nil:
			_ = closeWrite(to) // if it is gone, the other direction ends too
		case errors.As(err, new(writeError)):
			// What that end sent before it went is still to be passed on.
		default:
			c.abort()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { carry(c.Conn, far, nil, afterFar) })
	carry(far, c.Conn, c.unread, afterOwn)
	both.Wait()
}

// A writeError means that the receiving end is gone.
type writeError struct{ error }

func (c *client) pump(to, from net.Conn, first []byte) error {
	buffer := make([]byte, bufferSize)
	for data, err := first, error(nil); ; {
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
	switch c.touch(); {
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

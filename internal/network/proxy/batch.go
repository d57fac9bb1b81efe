package proxy

import (
	"bufio"
	"net"
	"sync"
	"time"
)

// Package tls makes a system call for each record of 16 KiB, which costs more than its encryption. These two
// connections lie beneath it, and move several records at a time.

const (
	fullRecord = 16 << 10
	// batchSize is within the smallest window of HTTP/2, so that a client's credit never waits for the timer.
	batchSize  = 3 * fullRecord
	batchDelay = time.Millisecond
	readAhead  = 64 << 10
)

// A readingConn reads ahead.
type readingConn struct {
	net.Conn
	buffered *bufio.Reader
}

func newReadingConn(conn net.Conn) readingConn {
	return readingConn{Conn: conn, buffered: bufio.NewReaderSize(conn, readAhead)}
}

func (c readingConn) Read(p []byte) (int, error) { return c.buffered.Read(p) }

// A batchingConn holds a full record back for a moment, since more is likely to follow. Anything smaller
// that starts a batch leaves at once.
type batchingConn struct {
	*client
	mu    sync.Mutex
	batch []byte
	timer *time.Timer
	// err is that of the last write, which may have been the timer's.
	err error
}

func (c *batchingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return 0, c.err
	}
	if len(c.batch) == 0 && len(p) < fullRecord {
		return c.client.Write(p)
	}
	c.batch = append(c.batch, p...)
	switch {
	case len(c.batch) >= batchSize:
		c.send()
	case c.timer == nil:
		c.timer = time.AfterFunc(batchDelay, c.flush)
	}
	return len(p), c.err
}

func (c *batchingConn) send() {
	if len(c.batch) > 0 && c.err == nil {
		_, c.err = c.client.Write(c.batch)
	}
	c.batch = c.batch[:0]
}

func (c *batchingConn) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = nil
	c.send()
}

// SetWriteDeadline first sends the batch if the time has passed, which is how package tls ends its writing.
func (c *batchingConn) SetWriteDeadline(t time.Time) error {
	if !t.IsZero() && !t.After(time.Now()) {
		c.flush()
	}
	return c.client.SetWriteDeadline(t)
}

// Close gives a client that has stopped reading a while to take the rest.
func (c *batchingConn) Close() error {
	_ = c.SetWriteDeadline(time.Now().Add(c.server.limits.Drain)) // It may be closed already.
	c.flush()
	return c.client.Close()
}

package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/report"
)

// A Conn is one end of a connection. Any goroutine may send; one may receive.
type Conn struct{ *wire.Socket }

func newConn(fd int) *Conn { return &Conn{wire.New(os.NewFile(uintptr(fd), "sandbox"), Version)} }

// Send writes one message.
func (c *Conn) Send(m Message) error {
	body, err := wire.Encode(&m)
	if err != nil {
		return err
	}
	return c.WriteFrame(body, m.Files)
}

// Receive reads one message. It returns io.EOF once the other end is gone.
func (c *Conn) Receive() (m Message, err error) {
	var body []byte
	if body, m.Files, err = c.ReadFrame(); err == nil {
		err = wire.Decode(body, &m)
	}
	if err != nil {
		wire.CloseAll(m.Files)
		return Message{}, err
	}
	return m, nil
}

// Ask sends a request, and returns the first answer. If there is none, it makes a Done.
func (c *Conn) Ask(request Message) Message {
	sendErr := c.Send(request)
	if sendErr != nil && !errors.Is(sendErr, unix.EPIPE) {
		return Failed(sendErr)
	}
	// A refusal may have come before the request was read.
	m, err := c.Receive()
	if err != nil {
		c.Hangup()
	}
	switch {
	case errors.Is(err, io.EOF) && request.Run != nil && sendErr == nil && !errors.Is(err, wire.ErrUnread):
		return Message{Done: Lost()} // the command may have run, and must not be tried again
	case errors.Is(err, io.EOF):
		return Failed(ErrEnded)
	case err != nil:
		return Failed(err)
	default:
		return m
	}
}

// Failed returns the Done of a request that was not carried out.
func Failed(err error) Message {
	result := report.New()
	result.Fail(report.StatusSetupFailed, err)
	return Message{Done: result}
}

// Lost returns the report of a command whose supervisor went without one.
func Lost() *report.Report {
	result := report.New()
	result.EndBySignal(int(unix.SIGKILL))
	result.Error = "the sandbox's supervisor was killed, and the command with it"
	return result
}

// A Door is a client's hold on a supervisor's socket.
type Door struct {
	handle *os.File

	mu     sync.Mutex
	spare  []*Conn
	closed bool
}

// maxSpare bounds the connections that a Door keeps.
const maxSpare = 4

// Open fails with fs.ErrPermission for a process that may not look into the
// supervisor: one of another user, or in a sandbox.
func Open(at Address) (*Door, error) {
	fd, err := unix.Open(at.Path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK || stat.Ino != at.Inode {
		unix.Close(fd)
		return nil, unix.ENOENT // another process has its pid
	}
	return &Door{handle: os.NewFile(uintptr(fd), "sandbox")}, nil
}

// Take is Dial for a Run, and prefers a connection that was given back.
func (d *Door) Take() (*Conn, error) {
	d.mu.Lock()
	var conn *Conn
	if last := len(d.spare) - 1; last >= 0 {
		conn, d.spare = d.spare[last], d.spare[:last]
	}
	d.mu.Unlock()
	if conn != nil {
		return conn, nil
	}
	return d.Dial()
}

// GiveBack takes over a connection whose Run is done.
func (d *Door) GiveBack(conn *Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || len(d.spare) == maxSpare {
		conn.Close()
	} else {
		d.spare = append(d.spare, conn)
	}
}

// Dial makes a connection.
func (d *Door) Dial() (*Conn, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	// Control keeps Close from freeing the descriptor's number meanwhile.
	failure := error(unix.EINTR)
	raw, err := d.handle.SyscallConn()
	if err == nil {
		err = raw.Control(func(handle uintptr) {
			for errors.Is(failure, unix.EINTR) {
				failure = unix.Connect(fd, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d", handle)})
			}
		})
	}
	if err == nil && failure == nil {
		return newConn(fd), nil
	}
	if unix.Close(fd); err != nil || errors.Is(failure, unix.ECONNREFUSED) {
		return nil, ErrEnded
	}
	return nil, os.NewSyscallError("connect to the sandbox", failure)
}

// Request makes a connection for one request that is no Run, and returns its answer.
// After a Down, that is once the supervisor has gone.
func (d *Door) Request(m Message) (*report.Report, error) {
	conn, err := d.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	result := conn.Ask(m).Done
	switch {
	case result == nil:
		return nil, errors.New("the sandbox gave an answer that makes no sense")
	case result.Outcome == report.SetupFailed:
		return nil, ErrorOf(result)
	}
	_, _ = conn.Receive() // its end
	return result, nil
}

// Close lets go of it.
func (d *Door) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.spare {
		conn.Close()
	}
	d.spare, d.closed = nil, true
	return d.handle.Close()
}

package private

import (
	"os"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// A Conn is one end of a socket. Any goroutine may send; one may receive.
type Conn struct{ *wire.Socket }

// NewConn takes over a connected Unix stream socket.
func NewConn(socket *os.File) *Conn { return &Conn{Socket: wire.New(socket)} }

// Inherited returns the Conn that a role was started with.
func Inherited() *Conn {
	unix.CloseOnExec(SocketFD)
	return NewConn(os.NewFile(SocketFD, "supervisor"))
}

// Pair returns a Conn, and its other end to hand to another process.
func Pair() (*Conn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return NewConn(os.NewFile(uintptr(fds[0]), "near")), os.NewFile(uintptr(fds[1]), "far"), nil
}

// Send writes one message.
func (c *Conn) Send(m Message) error {
	body, err := encode(&m)
	if err != nil {
		return err
	}
	return c.writeFrame(body, m.Files)
}

// Answer sends Ready for a nil err, and else Failed.
func (c *Conn) Answer(err error) error {
	if err == nil {
		return c.Send(Message{Ready: &Ready{}})
	}
	return c.Send(Message{Failed: Because(CauseOf(err), err)})
}

// Warn sends a warning for the user.
func (c *Conn) Warn(text string) error {
	return c.Send(Message{Log: &Log{Warning: true, Text: rawtext.String(text)}})
}

// Await returns the next message, and a Failure as an error. It prints Log messages on the way, as
// coming from role. It returns io.EOF if the other end closes first.
func (c *Conn) Await(role string) (Message, error) {
	for {
		m, err := c.Receive()
		switch {
		case m.Failed != nil:
			return m, m.Failed
		case m.Log == nil:
			return m, err
		}
		m.Log.Print(role)
	}
}

// Print writes the line to this process's log.
func (l *Log) Print(role string) {
	if l.Warning {
		logrus.Warn(l.Text)
	} else {
		logrus.WithField("role", role).Debug(l.Text)
	}
}

// Receive reads one message. It returns io.EOF once the other end is gone.
func (c *Conn) Receive() (Message, error) {
	body, files, err := c.readFrame()
	if err != nil {
		wire.CloseAll(files)
		return Message{}, err
	}
	m := Message{Files: files}
	if err := decode(body, &m); err != nil {
		m.CloseFiles()
		return Message{}, err
	}
	return m, nil
}

// CloseFiles closes the files that came with m.
func (m Message) CloseFiles() { wire.CloseAll(m.Files) }

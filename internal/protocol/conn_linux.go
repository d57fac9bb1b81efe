package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/rawtext"
)

// A frame is the version and the body's length, 32 bits each, and then the body.
// Descriptors ride on the header.
const (
	headerSize = 8
	// maxBody is above the largest argv and environment that Linux accepts, escaped.
	maxBody  = 64 << 20
	maxFiles = 16
)

// A Conn is one end of a socket. Any goroutine may send; one may receive.
type Conn struct {
	socket  *os.File
	sending sync.Mutex
}

// NewConn takes over a connected, blocking Unix stream socket.
func NewConn(socket *os.File) *Conn {
	return &Conn{socket: socket}
}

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
	body, err := m.encode()
	if err != nil {
		return err
	}
	if len(body) > maxBody {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(body), maxBody)
	}
	frame := binary.BigEndian.AppendUint32(nil, Version)
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(body)))
	frame = append(frame, body...)

	var rights []byte
	if len(m.Files) > 0 {
		fds := make([]int, len(m.Files))
		for i, file := range m.Files {
			fds[i] = int(file.Fd())
		}
		rights = unix.UnixRights(fds...)
		defer runtime.KeepAlive(m.Files)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	for len(frame) > 0 {
		n, err := unix.SendmsgN(int(c.socket.Fd()), frame, rights, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return os.NewSyscallError("sendmsg", err)
		}
		frame, rights = frame[n:], nil
	}
	return nil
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

// Await returns the next message that is no line of the log, and a Failure as an
// error. It returns io.EOF if the other end goes without one.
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
	var header [headerSize]byte
	files, err := c.readHeader(header[:])
	m := Message{Files: files}
	if err == nil {
		err = c.readBody(header[:], &m)
	}
	if err != nil {
		m.CloseFiles()
		return Message{}, err
	}
	return m, nil
}

// ReceiveFile reads a descriptor that comes with no frame, as libcontainer
// sends a terminal.
func (c *Conn) ReceiveFile() (*os.File, error) {
	files, err := c.readHeader(make([]byte, 1))
	if err == nil && len(files) != 1 {
		err = fmt.Errorf("got %d descriptors in place of one", len(files))
	}
	if err != nil {
		Message{Files: files}.CloseFiles()
		return nil, err
	}
	return files[0], nil
}

func (c *Conn) readHeader(header []byte) ([]*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	for {
		n, controlSize, flags, _, err := unix.Recvmsg(int(c.socket.Fd()), header, control, unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.ECONNRESET), err == nil && n == 0:
			return nil, io.EOF
		case err != nil:
			return nil, os.NewSyscallError("recvmsg", err)
		}
		files, err := parseFiles(control[:controlSize])
		if err != nil {
			return files, err
		}
		if flags&unix.MSG_CTRUNC != 0 {
			return files, errors.New("descriptors were lost on the way; is the limit on open files too low?")
		}
		_, err = io.ReadFull(c.socket, header[n:])
		return files, err
	}
}

func parseFiles(control []byte) ([]*os.File, error) {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	for _, message := range messages {
		fds, err := unix.ParseUnixRights(&message)
		if err != nil {
			return files, err
		}
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files, nil
}

func (c *Conn) readBody(header []byte, m *Message) error {
	if version := binary.BigEndian.Uint32(header); version != Version {
		return fmt.Errorf("the other process speaks protocol %d and this one %d: they are different releases of cordon", version, Version)
	}
	size := binary.BigEndian.Uint32(header[4:])
	if size > maxBody {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxBody)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.socket, body); err != nil {
		return err
	}
	return m.decode(body)
}

// Hangup ends the conversation in both directions, which wakes a Receive.
func (c *Conn) Hangup() {
	_ = unix.Shutdown(int(c.socket.Fd()), unix.SHUT_RDWR) // fails only if it has ended already
}

// Close frees the socket. No other call may be under way.
func (c *Conn) Close() error {
	return c.socket.Close()
}

// CloseFiles closes the files that came with m.
func (m Message) CloseFiles() {
	for _, file := range m.Files {
		file.Close()
	}
}

package control

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// MaxLine bounds a message. It is above the largest argv and environment that Linux accepts, once escaped.
const MaxLine = 64 << 20

// A transport carries a connection's bytes. *wire.Socket is one, and pipes is the other.
type transport interface {
	ReadFiles(buffer []byte) (int, []*os.File, error)
	WriteFiles(data []byte, files []*os.File) error
	// Hangup makes the other end read io.EOF.
	Hangup()
	Close() error
}

// A Conn is one end of a connection. Any goroutine may send, and one may receive.
type Conn struct {
	transport transport
	lines     *bufio.Reader
	// received counts the bytes that have been read from the transport.
	received int
	// attachments have arrived, and wait for the end of their line.
	attachments []attachment
	lastID      atomic.Int64
	hungUp      atomic.Bool
}

// An attachment is the files that came with one read. The kernel ends a read with the bytes that
// they were sent with, so they belong to the line that holds the byte before end.
type attachment struct {
	files []*os.File
	end   int
}

// envelope is the JSON form of m. files counts the descriptors that are attached to its line.
func (m *Message) envelope(files *int) []field {
	return []field{{"kind", &m.Kind}, {"id", &m.ID}, {"files", files}, {"body", &m.Body}}
}

// NewPipeConn returns a Conn over two streams, such as stdio. It carries no files.
// A stream may be nil if the Conn is used in the other direction alone.
func NewPipeConn(in io.ReadCloser, out io.WriteCloser) *Conn {
	return newConn(&pipes{in: in, out: out})
}

func newConn(t transport) *Conn {
	c := &Conn{transport: t}
	c.lines = bufio.NewReaderSize(readerFunc(c.read), 16<<10)
	return c
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

func (c *Conn) read(buffer []byte) (int, error) {
	n, files, err := c.transport.ReadFiles(buffer)
	c.received += n
	if len(files) > 0 {
		c.attachments = append(c.attachments, attachment{files: files, end: c.received})
	}
	return n, err
}

// takeFiles returns those that came with the lines that have been read so far.
func (c *Conn) takeFiles() []*os.File {
	var files []*os.File
	consumed := c.received - c.lines.Buffered()
	for len(c.attachments) > 0 && c.attachments[0].end <= consumed {
		files = append(files, c.attachments[0].files...)
		c.attachments = c.attachments[1:]
	}
	return files
}

// CarriesFiles reports whether the connection is a socket.
func (c *Conn) CarriesFiles() bool {
	_, isPipes := c.transport.(*pipes)
	return !isPipes
}

// Send writes one message. body may be nil. The files stay open.
func (c *Conn) Send(kind Kind, id ID, body any, files ...*os.File) error {
	line := fmt.Appendf(nil, `{"kind":"%s","id":%d`, kind, id)
	if len(files) > 0 {
		line = fmt.Appendf(line, `,"files":%d`, len(files))
	}
	if body != nil {
		encoded, err := marshal(body)
		if err != nil {
			return BadRequest("%w", err)
		}
		line = fmt.Appendf(line, `,"body":%s`, encoded)
	}
	line = append(line, "}\n"...)
	if len(line) > MaxLine {
		return BadRequest("a message of %d bytes is over the limit of %d", len(line), MaxLine)
	}
	return c.transport.WriteFiles(line, files)
}

// A MalformedError is a line that is no message. The connection can go on after it.
type MalformedError struct{ Err error }

func (e *MalformedError) Error() string { return "the line is no message: " + e.Err.Error() }

// Receive reads one message. Its error is io.EOF once the other end is gone. With a
// *MalformedError, the message has the line's id if that could be read.
func (c *Conn) Receive() (Message, error) {
	line, err := c.readLine()
	files := c.takeFiles()
	if err != nil {
		wire.CloseAll(files)
		return Message{}, err
	}
	var m Message
	var count int
	err = decodeObject(line, m.envelope(&count))
	switch {
	case err != nil:
	case !utf8.Valid(line):
		err = errors.New("it is not UTF-8")
	case count != len(files):
		err = fmt.Errorf("it counts %d files, and %d came with it", count, len(files))
	default:
		m.Files = files
		return m, nil
	}
	wire.CloseAll(files)
	return Message{ID: m.ID}, &MalformedError{Err: err}
}

// readLine returns the next line that is not blank.
func (c *Conn) readLine() ([]byte, error) {
	var line []byte
	for {
		piece, err := c.lines.ReadSlice('\n')
		line = append(line, piece...)
		switch {
		case len(line) > MaxLine:
			return nil, BadRequest("a message is over the limit of %d bytes", MaxLine)
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil:
			return nil, err
		case len(bytes.TrimSpace(line)) > 0:
			return line, nil
		default:
			line = nil
		}
	}
}

// Hangup tells the other end that this one is gone, which ends its commands.
func (c *Conn) Hangup() {
	c.hungUp.Store(true)
	c.transport.Hangup()
}

// Close frees the connection.
func (c *Conn) Close() error { return c.transport.Close() }

// pipes is the transport over two streams.
type pipes struct {
	in      io.ReadCloser
	out     io.WriteCloser
	writing sync.Mutex
}

func (p *pipes) ReadFiles(buffer []byte) (int, []*os.File, error) {
	n, err := p.in.Read(buffer)
	return n, nil, err
}

func (p *pipes) WriteFiles(data []byte, files []*os.File) error {
	if len(files) > 0 {
		return errors.New("only a socket can carry files")
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	_, err := p.out.Write(data)
	return err
}

func (p *pipes) Hangup() {
	if p.out != nil {
		p.out.Close()
	}
}

func (p *pipes) Close() error {
	p.Hangup()
	if p.in == nil {
		return nil
	}
	return p.in.Close()
}

package control

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/report"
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
	// files have arrived, and wait for the message that counts them.
	files  []*os.File
	lastID atomic.Int64
	hungUp atomic.Bool
}

// envelope is a message as it travels.
type envelope struct {
	Kind Kind `json:"kind"`
	ID   ID   `json:"id"`
	// Files counts the descriptors that are attached to the line.
	Files int             `json:"files,omitempty"`
	Body  json.RawMessage `json:"body,omitempty"`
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
	c.files = append(c.files, files...)
	return n, err
}

// Send writes one message. body may be nil. The files stay open.
func (c *Conn) Send(kind Kind, id ID, body any, files ...*os.File) error {
	line, err := encode(envelope{Kind: kind, ID: id, Files: len(files)}, body)
	if err != nil {
		return report.WithCode(report.CodeBadRequest, err)
	}
	return c.transport.WriteFiles(line, files)
}

// encode puts the envelope around the body by hand, since package json would scan the body once more.
func encode(e envelope, body any) ([]byte, error) {
	line, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	if body != nil {
		encoded, err := marshal(body)
		if err != nil {
			return nil, err
		}
		line = fmt.Appendf(bytes.TrimSuffix(line, []byte("}")), `,"body":%s}`, encoded)
	}
	if len(line) >= MaxLine {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", len(line), MaxLine)
	}
	return append(line, '\n'), nil
}

// marshal keeps a Request's own errors free of the name of its Go type.
func marshal(body any) ([]byte, error) {
	if request, ok := body.(Request); ok {
		return request.MarshalJSON()
	}
	return json.Marshal(body)
}

// SendError tells the client why one of its lines could not be acted on.
func (c *Conn) SendError(id ID, err error) {
	// If the client is gone, the next Receive says so.
	_ = c.Send(KindError, id, ErrorBody{Code: report.CodeOf(err), Error: err.Error()})
}

// SendDone ends one of the client's requests.
func (c *Conn) SendDone(id ID, result *report.Report) {
	_ = c.Send(KindDone, id, result) // If the client is gone, the next Receive says so.
}

// A MalformedError is a line that is no message. The connection can go on after it.
type MalformedError struct{ Err error }

func (e *MalformedError) Error() string { return "the line is no message: " + e.Err.Error() }

// Receive reads one message. Its error is io.EOF once the other end is gone.
func (c *Conn) Receive() (Message, error) {
	line, err := c.readLine()
	if err != nil {
		wire.CloseAll(c.files)
		c.files = nil
		return Message{}, err
	}
	if !utf8.Valid(line) {
		return Message{}, &MalformedError{Err: errors.New("it is not UTF-8")}
	}
	var e envelope
	if err := json.Unmarshal(line, &e); err != nil {
		return Message{}, &MalformedError{Err: err}
	}
	m := Message{Kind: e.Kind, ID: e.ID, Body: e.Body}
	if e.Files < 0 || e.Files > len(c.files) {
		return m, &MalformedError{Err: fmt.Errorf("it counts %d files, and %d came with it", e.Files, len(c.files))}
	}
	m.Files = c.files[:e.Files:e.Files]
	c.files = c.files[e.Files:]
	return m, nil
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

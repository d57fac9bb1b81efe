package control

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/report"
)

// ErrEnded matches the error of every request to a sandbox that is no more.
var ErrEnded = report.WithCode(report.CodeSandboxEnded, errors.New("the sandbox has ended"))

// ErrNeedsLinux is the error of every use of a named sandbox on any other system.
var ErrNeedsLinux = errors.New("named sandboxes need Linux")

// A Call is a request that a client has sent. This client has one at a time on a Conn.
type Call struct {
	conn *Conn
	kind Kind
	id   ID
	// delivered is false if the request certainly did not reach cordon.
	delivered bool
	started   bool
	terminal  *os.File
	// Notices, if it is set before Wait, gets each KindNotice for which it has room.
	Notices chan<- report.Notice
	// result is set once the request is over, and lost says that it did not come from cordon.
	result *report.Report
	lost   bool
}

func send(conn *Conn, kind Kind, body any, files []*os.File) *Call {
	c := &Call{conn: conn, kind: kind, id: ID(conn.lastID.Add(1))}
	err := conn.Send(kind, c.id, body, files...)
	c.delivered = err == nil
	// After any other error cordon is gone, and may have left a refusal to be read.
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		c.result = report.Failure(err)
	}
	return c
}

// next returns the next message about the request. It returns false once the request is over.
func (c *Call) next() (Message, bool) {
	for c.result == nil {
		m, err := c.conn.Receive()
		switch {
		case err != nil:
			c.lose(err)
			// Once a command runs, an error can only be about a signal, and the command goes on.
		case m.Kind == KindError && !c.started:
			var body ErrorBody
			_ = m.Decode(&body) // The request has failed in any case.
			c.conn.Hangup()
			c.result = report.Failure(report.WithCode(body.Code, errors.New(body.Error)))
		case m.ID != c.id:
			wire.CloseAll(m.Files)
		case m.Kind == KindDone:
			c.result = report.New()
			if err := m.Decode(c.result); err != nil {
				c.lose(err)
			}
		default:
			return m, true
		}
	}
	return Message{}, false
}

// lose makes up the report of a request that cordon never answered. A command that may have
// run is reported as killed, so that nobody tries it again.
func (c *Call) lose(err error) {
	c.conn.Hangup()
	c.lost = true
	switch {
	case c.started, c.kind == KindRun && c.delivered && !errors.Is(err, wire.ErrUnread):
		c.result = report.New()
		c.result.EndBySignal(int(syscall.SIGKILL))
		c.result.SetError(report.WithCode(report.CodeSandboxKilled,
			errors.New("the sandbox's supervisor was killed, and the command with it")))
	case errors.Is(err, io.EOF):
		c.result = report.Failure(ErrEnded)
	default:
		c.result = report.Failure(err)
	}
}

// Ask makes a request other than KindRun, and returns its report. The body of a KindOpened or
// a KindResolved is decoded into answer. The error is the report's own.
func Ask(conn *Conn, kind Kind, body, answer any) (*report.Report, error) {
	return send(conn, kind, body, nil).collect(answer)
}

// AwaitOpen reads the answer of a supervisor that opens its sandbox unasked, as that of `cordon up` does.
func AwaitOpen(answers io.ReadCloser) (*report.Report, error) {
	c := &Call{conn: NewPipeConn(answers, nil), kind: KindOpen}
	return c.collect(new(SandboxInfo))
}

func (c *Call) collect(answer any) (*report.Report, error) {
	for m, more := c.next(); more; m, more = c.next() {
		if m.Kind != KindOpened && m.Kind != KindResolved {
			continue
		}
		if err := m.Decode(answer); err != nil {
			c.lose(err)
		}
	}
	return c.result, c.result.Err()
}

// Start sends a KindRun, and returns once the command runs or never will. streams are those
// that are no terminal. If ctx ends first, Start hangs up, which ends the command.
func Start(ctx context.Context, conn *Conn, request Request, streams []*os.File) *Call {
	defer context.AfterFunc(ctx, conn.Hangup)()
	c := send(conn, KindRun, request, streams)
	for m, more := c.next(); more; m, more = c.next() {
		if m.Kind != KindStarted {
			continue
		}
		c.started = true
		if len(m.Files) > 0 {
			c.terminal = m.Files[0]
		}
		break
	}
	return c
}

// Started reports whether the command is known to have started.
func (c *Call) Started() bool { return c.started }

// Terminal returns the master of the command's terminal, or nil. The caller closes it.
func (c *Call) Terminal() *os.File { return c.terminal }

// Signal sends a signal to the command. It may be called while another goroutine waits.
func (c *Call) Signal(signal syscall.Signal) error { return c.Send(KindSignal, Signal{Number: signal}) }

// Send sends a message about the command. It may be called while another goroutine waits.
func (c *Call) Send(kind Kind, body any, files ...*os.File) error {
	return c.conn.Send(kind, c.id, body, files...)
}

// Wait returns the command's report. stopped, if set, is called each time a signal stops the command.
func (c *Call) Wait(stopped func(syscall.Signal)) *report.Report {
	for m, more := c.next(); more; m, more = c.next() {
		var n report.Notice
		if m.Kind == KindNotice && m.Decode(&n) == nil {
			select {
			case c.Notices <- n:
			default:
			}
		}
		var signal Signal
		if m.Kind == KindStopped && stopped != nil && m.Decode(&signal) == nil {
			stopped(signal.Number)
		}
	}
	return c.result
}

// Lost reports, after Wait, whether the connection ended before cordon had sent the report.
func (c *Call) Lost() bool { return c.lost }

// Package server is cordon's end of a control connection. It runs the commands that a client asks
// for, carries their streams and signals, and kills them if the client goes away.
package server

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/filecall"
	"github.com/cordon-sandbox/cordon/internal/ipc/pump"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// ErrHijacked is returned by a handler that has taken over the connection, while no command runs. Serve then returns.
var ErrHijacked = errors.New("a handler has taken over the connection")

// A Server says how the requests on a connection are carried out.
type Server struct {
	Run supervisor.Runner
	// Admit is called before each command, and may refuse it. release is called once the
	// command's report has been sent.
	Admit func() (release func(), err error)
	// Handlers answer the other requests.
	Handlers map[control.Kind]Handler
	// OwnStreams says that Run provides the command's streams, as a foreground.Session's does.
	OwnStreams bool
}

// A Handler carries out a request. Unless it fails, it must reply with a KindDone, now or later.
// The connection is not read while it runs.
type Handler func(m control.Message, reply Reply) error

// A Reply queues a message about one request, and never blocks. The channel is closed once the
// message has been sent, or the client has gone.
type Reply func(kind control.Kind, body any) (sent <-chan struct{})

// FlushTimeout is how long a cordon that is ending waits for a client that does not read.
const FlushTimeout = 5 * time.Second

// A connection is the state of one client.
type connection struct {
	Server
	conn *control.Conn
	// ctx ends when the client is gone.
	ctx context.Context
	// runners counts the commands whose Runner has not returned, and unanswered those that have no report yet.
	runners, unanswered sync.WaitGroup
	// restore is the last KindRestoreTerminal, until the client says that it has restored the terminal itself.
	restore  control.Message
	hijacked bool

	mu       sync.Mutex
	commands map[control.ID]*command
	// lastReply is closed once every queued reply has been sent.
	lastReply chan struct{}
}

// Serve answers a client until it hangs up, and returns once its commands have ended. It leaves conn open.
func (s Server) Serve(conn *control.Conn) {
	ctx, killCommands := context.WithCancel(context.Background())
	c := &connection{Server: s, conn: conn, ctx: ctx, commands: map[control.ID]*command{}}
	c.lastReply = make(chan struct{})
	close(c.lastReply)
	for c.handleNext() {
	}
	killCommands()
	restoreTerminal(c.restore)
	c.runners.Wait()
	Flush(func() {
		c.unanswered.Wait()
		c.mu.Lock()
		last := c.lastReply
		c.mu.Unlock()
		<-last
	})
}

// Flush calls wait, which blocks until messages have been sent, and gives up after FlushTimeout.
func Flush(wait func()) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		wait()
	}()
	select {
	case <-sent:
	case <-time.After(FlushTimeout):
	}
}

// replier returns the Reply for a request. Replies keep their order. Since none blocks the
// reader, a client that does not read can still signal its commands, or hang up.
func (c *connection) replier(id control.ID) Reply {
	return func(kind control.Kind, body any) <-chan struct{} {
		c.mu.Lock()
		defer c.mu.Unlock()
		previous, sent := c.lastReply, make(chan struct{})
		c.lastReply = sent
		go func() {
			defer close(sent)
			<-previous
			_ = c.conn.Send(kind, id, body) // If the client is gone, the reader finds that out.
		}()
		return sent
	}
}

func (c *connection) sendError(id control.ID, err error) {
	c.replier(id)(control.KindError, control.NewErrorBody(err))
}

// handleNext reports whether the connection goes on.
func (c *connection) handleNext() bool {
	m, err := c.conn.Receive()
	if _, malformed := errors.AsType[*control.MalformedError](err); malformed {
		c.sendError(m.ID, report.WithCode(report.CodeBadRequest, err))
		return true
	}
	if err != nil {
		if !errors.Is(err, io.EOF) {
			c.sendError(0, err)
		}
		return false
	}
	if err := c.handle(m); err != nil {
		wire.CloseAll(m.Files)
		c.sendError(m.ID, err)
	}
	return !c.hijacked
}

// handle takes over m's files, unless it fails.
func (c *connection) handle(m control.Message) error {
	switch m.Kind {
	case control.KindRun, control.KindOpen, control.KindResolve, control.KindAllow, control.KindUndo,
		control.KindStatus, control.KindDown:
		if c.find(m.ID) != nil {
			return control.BadRequest("the id %d is that of a command which is still running", m.ID)
		}
		err := c.begin(m)
		c.hijacked = errors.Is(err, ErrHijacked)
		if err != nil && !c.hijacked {
			wire.CloseAll(m.Files)
			c.replier(m.ID)(control.KindDone, report.Failure(err))
		}
		return nil
	case control.KindSignal, control.KindStdin, control.KindForeground, control.KindResize, control.KindPause,
		control.KindResume:
		wire.CloseAll(m.Files)
		// A message may cross with its command's report, so an unknown id is no error.
		if cmd := c.find(m.ID); cmd != nil {
			return cmd.handle(m)
		}
		return nil
	case control.KindRestoreTerminal:
		c.setRestore(m)
		return nil
	case control.KindDiscard:
		c.setRestore(control.Message{})
		for _, file := range m.Files {
			go pump.Drain(io.Discard, file)
		}
		return nil
	default:
		return control.BadRequest("cordon %s knows no message of the kind %.40q", buildinfo.Version, m.Kind)
	}
}

// begin starts a request. An error means that no KindDone has been sent.
func (c *connection) begin(m control.Message) error {
	if m.Kind == control.KindRun {
		return c.beginRun(m)
	}
	wire.CloseAll(m.Files)
	if handle, known := c.Handlers[m.Kind]; known {
		return handle(m, c.replier(m.ID))
	}
	if _, open := c.Handlers[control.KindDown]; open {
		return control.BadRequest("%s cannot follow once a sandbox is open; start another cordon for it", m.Kind)
	}
	return control.BadRequest("%s does not apply here, where no sandbox is open", m.Kind)
}

func (c *connection) beginRun(m control.Message) error {
	var request control.Request
	if err := m.DecodeStrictly(&request); err != nil {
		return err
	}
	if request.IdleTimeout != 0 || request.OwnerPID != 0 || request.Detach || request.OwnEnv != nil {
		return control.BadRequest("run takes no idle_timeout, owner_pid, detach or own")
	}
	request, err := filecall.AsCommand(request)
	if err != nil {
		return err
	}
	release, err := c.Admit()
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancelCause(c.ctx)
	cmd := newCommand(c.conn, m.ID, request, kill)
	c.set(m.ID, cmd)
	c.runners.Add(1)
	c.unanswered.Go(func() {
		defer release()
		defer kill(nil)
		result := cmd.run(ctx, c.Server, m.Files, c.runners.Done)
		c.set(m.ID, nil)
		<-c.replier(m.ID)(control.KindDone, result)
	})
	return nil
}

func (c *connection) find(id control.ID) *command {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.commands[id]
}

// set records which command has an id, or with nil that none has.
func (c *connection) set(id control.ID, cmd *command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cmd == nil {
		delete(c.commands, id)
	} else {
		c.commands[id] = cmd
	}
}

func (c *connection) setRestore(m control.Message) {
	wire.CloseAll(c.restore.Files)
	c.restore = m
}

// Package server is cordon's end of a control connection. It runs the commands that a client asks
// for, carries their streams and signals, and kills them if the client goes away.
package server

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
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
	// Handlers answer the other requests. Each must send a KindDone, now or later, unless it fails.
	// The connection is not read while one runs.
	Handlers map[control.Kind]func(*control.Conn, control.Message) error
	// OwnStreams says that Run provides the command's streams, as a foreground.Session's does.
	OwnStreams bool
}

// A connection is the state of one client.
type connection struct {
	Server
	conn *control.Conn
	// ctx ends when the client is gone.
	ctx     context.Context
	running sync.WaitGroup
	// restore is the last KindRestoreTerminal, until the client says that it has restored the terminal itself.
	restore  control.Message
	hijacked bool

	mu       sync.Mutex
	commands map[control.ID]*command
}

// Serve answers a client until it hangs up, and returns once its commands have ended. It leaves conn open.
func (s Server) Serve(conn *control.Conn) {
	ctx, killCommands := context.WithCancel(context.Background())
	c := &connection{Server: s, conn: conn, ctx: ctx, commands: map[control.ID]*command{}}
	for c.handleNext() {
	}
	killCommands()
	restoreTerminal(c.restore)
	c.running.Wait()
}

// handleNext reports whether the connection goes on.
func (c *connection) handleNext() bool {
	m, err := c.conn.Receive()
	if _, malformed := errors.AsType[*control.MalformedError](err); malformed {
		c.conn.SendError(m.ID, report.WithCode(report.CodeBadRequest, err))
		return true
	}
	if err != nil {
		if !errors.Is(err, io.EOF) {
			c.conn.SendError(0, err)
		}
		return false
	}
	if err := c.handle(m); err != nil {
		wire.CloseAll(m.Files)
		c.conn.SendError(m.ID, err)
	}
	return !c.hijacked
}

// handle takes over m's files, unless it fails.
func (c *connection) handle(m control.Message) error {
	switch m.Kind {
	case control.KindRun, control.KindOpen, control.KindResolve, control.KindAllow, control.KindDown:
		if c.find(m.ID) != nil {
			return control.BadRequest("the id %d is that of a command which is still running", m.ID)
		}
		err := c.begin(m)
		c.hijacked = errors.Is(err, ErrHijacked)
		if err != nil && !c.hijacked {
			wire.CloseAll(m.Files)
			c.conn.SendDone(m.ID, report.Failure(err))
		}
		return nil
	case control.KindSignal, control.KindStdin, control.KindForeground:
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
		return handle(c.conn, m)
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
	release, err := c.Admit()
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancelCause(c.ctx)
	cmd := newCommand(c.conn, m.ID, request, kill)
	c.set(m.ID, cmd)
	c.running.Go(func() {
		defer release()
		defer kill(nil)
		result := cmd.run(ctx, c.Server, m.Files)
		c.set(m.ID, nil)
		c.conn.SendDone(m.ID, result)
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

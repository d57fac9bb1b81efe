package server

import (
	"context"
	"os"
	"sync"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// maxPendingInput bounds the KindStdin messages of one command that have no KindStdinTaken yet.
	maxPendingInput = 64
	// maxPendingSignals bounds those that wait for a command to start. Signals may merge anyway.
	maxPendingSignals = 32
)

// A command is one KindRun that is being carried out.
type command struct {
	conn    *control.Conn
	id      control.ID
	request control.Request
	kill    context.CancelCauseFunc
	// input holds the client's data for the command's standard input.
	input chan []byte
	// announced is closed once KindStarted has been sent, or never will be. No output goes before it.
	announced chan struct{}
	// ended is closed when the Runner has returned.
	ended chan struct{}
	// senders are the goroutines that send messages about the command. Its report comes after them all.
	senders sync.WaitGroup

	mu sync.Mutex
	// job is nil until the command has started. Until then, pending holds what the client has asked of it.
	job     supervisor.Job
	pending []func(supervisor.Job)
	// terminal is nil unless the command has started on one whose data travels in messages.
	terminal *relayedTerminal
	// resumed is nil unless the output is paused, and is closed when the pause ends.
	resumed chan struct{}
}

func newCommand(conn *control.Conn, id control.ID, request control.Request, kill context.CancelCauseFunc) *command {
	return &command{
		conn:      conn,
		id:        id,
		request:   request,
		kill:      kill,
		input:     make(chan []byte, maxPendingInput),
		announced: make(chan struct{}),
		ended:     make(chan struct{}),
	}
}

// handle takes a client's message about the command. It never blocks, so that one command
// cannot hold up the others on its connection.
func (c *command) handle(m control.Message) error {
	switch m.Kind {
	case control.KindStdin:
		return c.queueInput(m)
	case control.KindForeground:
		c.control(supervisor.Job.Foreground)
		return nil
	case control.KindResize:
		return c.resize(m)
	case control.KindPause, control.KindResume:
		c.setPaused(m.Kind == control.KindPause)
		return nil
	default:
		var signal control.Signal
		if err := m.DecodeStrictly(&signal); err != nil {
			return err
		}
		if signal.Number == syscall.SIGKILL {
			c.kill(nil)
		} else {
			c.control(func(job supervisor.Job) { job.Signal(signal.Number) })
		}
		return nil
	}
}

func (c *command) resize(m control.Message) error {
	var size control.Size
	if err := m.DecodeStrictly(&size); err != nil {
		return err
	}
	if c.request.Terminal == nil || c.conn.CarriesFiles() {
		return control.BadRequest("resize needs a run with a terminal, on stdio")
	}
	c.control(func(supervisor.Job) {
		if c.terminal != nil {
			c.terminal.resize(size)
		}
	})
	return nil
}

func (c *command) setPaused(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case paused && c.resumed == nil:
		c.resumed = make(chan struct{})
	case !paused && c.resumed != nil:
		close(c.resumed)
		c.resumed = nil
	}
}

// awaitResume blocks while the output is paused. What is left at the command's end is bounded, and goes out.
func (c *command) awaitResume() {
	c.mu.Lock()
	resumed := c.resumed
	c.mu.Unlock()
	if resumed == nil {
		return
	}
	select {
	case <-resumed:
	case <-c.ended:
	}
}

// control acts on the command, now or as soon as it has started.
func (c *command) control(act func(supervisor.Job)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.job != nil:
		act(c.job)
	case len(c.pending) < maxPendingSignals:
		c.pending = append(c.pending, act)
	}
}

func (c *command) setJob(job supervisor.Job, terminal *relayedTerminal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.job = job
	c.terminal = terminal
	for _, act := range c.pending {
		act(job)
	}
}

// queueInput kills the command rather than let it go on with a part of its input missing.
func (c *command) queueInput(m control.Message) error {
	if !c.request.Stdin {
		return control.BadRequest(`stdin needs "stdin": true in the run`)
	}
	var data control.Data
	if err := m.DecodeStrictly(&data); err != nil {
		c.kill(nil)
		return err
	}
	select {
	case c.input <- data.Bytes:
		return nil
	default:
		c.kill(nil)
		return control.BadRequest(
			"more than %d stdin messages wait for their stdin_taken, so the command is killed", maxPendingInput)
	}
}

// run returns once every message about the command but its report has been sent. It closes files,
// and calls ended as soon as the Runner has returned.
func (c *command) run(ctx context.Context, s Server, files []*os.File, ended func()) *report.Report {
	rec := supervisor.NewRecorder(nil)
	streams := &streams{command: c, ends: files}
	err := streams.open(s.OwnStreams)
	var relayErr error
	var notices chan report.Notice
	if c.request.Notices {
		notices = make(chan report.Notice, supervisor.MaxLiveNotices)
		c.senders.Go(func() { c.sendNotices(notices) })
	}
	if err == nil {
		err = s.Run(ctx, supervisor.Command{
			Request: c.request,
			Streams: streams.standard,
			Extra:   streams.extra,
			Notices: notices,
			Started: func(job supervisor.Job) {
				if relayErr = streams.relayTerminal(job); relayErr != nil {
					c.kill(nil)
				}
				c.setJob(job, streams.terminal)
				streams.closeEnds()
				c.senders.Go(func() { c.sendEvents(job) })
			},
		}, rec)
	}
	if c.job == nil {
		close(c.announced)
	}
	if notices != nil {
		close(notices)
	}
	close(c.ended)
	ended()
	streams.finish()
	c.senders.Wait()
	if relayErr != nil {
		rec.SetError(report.WithCode(report.CodeNoTerminal, relayErr))
	}
	return rec.Finish(err)
}

func (c *command) sendNotices(notices <-chan report.Notice) {
	<-c.announced
	for n := range notices {
		_ = c.conn.Send(control.KindNotice, c.id, n) // If the client is gone, the connection's reader finds that out.
	}
}

// sendEvents runs on a goroutine of its own, since a send blocks while the client does not read.
// A failed send means that the client is gone, which the connection's reader finds out too.
func (c *command) sendEvents(job supervisor.Job) {
	var files []*os.File
	if c.conn.CarriesFiles() {
		if master := job.Terminal(); master != nil {
			files = append(files, master)
		}
	}
	_ = c.conn.Send(control.KindStarted, c.id, nil, files...)
	wire.CloseAll(files)
	close(c.announced)

	if job.Stops() == nil {
		return
	}
	for signal := range job.Stops() {
		_ = c.conn.Send(control.KindStopped, c.id, control.Signal{Number: signal})
	}
}

package sandbox

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// A socketRun is a command in a Sandbox. It needs no process on the host.
type socketRun struct {
	dialer  *control.Dialer
	conn    *control.Conn
	call    *control.Call
	streams streams
	unwatch func() bool
	done    atomic.Bool
}

func (s *Sandbox) launch(c *Cmd, r control.Request) (execution, error) {
	if r.ShapesSandbox() {
		return nil, control.BadRequest(
			"policy: a command in a Sandbox takes only Env and Limits.Timeout; the rest is fixed by Open")
	}
	if c.hasTerminal() {
		// A cordon process keeps the caller's terminal outside, and relays one of the command's own.
		r.Name = s.Name
		return c.runInProcess(r)
	}
	conn, err := s.dialer.Dial()
	if err != nil {
		return nil, err
	}
	run := &socketRun{dialer: s.dialer, conn: conn}
	if err := run.streams.open(c); err != nil {
		conn.Close()
		return nil, err
	}
	stop := s.dialer.KeepRunning()
	run.call = control.Start(c.context(), conn, r, run.streams.standard[:])
	stop()
	run.streams.handOver(run.call.Started())
	run.unwatch = context.AfterFunc(c.context(), func() { _ = run.signal(os.Kill) }) // It may have ended.
	return run, nil
}

func (r *socketRun) started() bool { return r.call.Started() }

func (r *socketRun) signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok {
		return fmt.Errorf("sandbox: %v is no signal of this system", signal)
	}
	if r.done.Load() {
		return os.ErrProcessDone
	}
	if err := r.call.Signal(number); err != nil {
		return os.ErrProcessDone
	}
	return nil
}

func (r *socketRun) finish() (*report.Report, error) {
	defer r.dialer.Reuse(r.conn)
	defer r.dialer.KeepRunning()()
	result := r.call.Wait(nil)
	r.unwatch()
	r.done.Store(true)
	// With no reader, a server that was left running would die of its next line of output.
	return result, r.streams.finish(func(rest *os.File) {
		_ = r.call.Send(control.KindDiscard, nil, rest) // If the sandbox is gone, so is that server.
	})
}

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// A process is a `cordon control` that this package has started, and the connection to it.
type process struct {
	cmd  *exec.Cmd
	conn *control.Conn
}

// startCordon starts `cordon control`. attach gives cmd the far ends of the two pipes: the
// one that it reads requests from, and the one that it answers on.
func (c *Cmd) startCordon(attach func(cmd *exec.Cmd, in, out *os.File)) (*process, error) {
	binary, err := c.findBinary()
	if err != nil {
		return nil, err
	}
	farIn, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer farIn.Close()
	answers, farOut, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer farOut.Close()

	p := &process{
		cmd:  &exec.Cmd{Path: binary, Args: []string{"cordon", "control"}},
		conn: control.NewPipeConn(answers, requests),
	}
	attach(p.cmd, farIn, farOut)
	if err := p.cmd.Start(); err != nil {
		p.conn.Close()
		return nil, err
	}
	return p, nil
}

// ask starts a cordon for one request that runs no command, and decodes its answer. It does not
// wait for that cordon to exit, since one that has opened a sandbox stays as its supervisor.
func (c *Cmd) ask(kind control.Kind, r control.Request, answer any) (binary string, _ *report.Report, _ error) {
	p, err := c.startCordon(func(cmd *exec.Cmd, in, out *os.File) { cmd.Stdin, cmd.Stdout = in, out })
	if err != nil {
		return "", nil, failedSetup(err)
	}
	// A cordon that cannot answer gives up, and ends any sandbox that it has opened.
	stop := context.AfterFunc(c.context(), func() { p.conn.Close() })
	result, err := control.Ask(p.conn, kind, r, answer)
	stop()
	p.conn.Close()
	go func() { _ = p.cmd.Wait() }() // Its answer has said all that matters.

	switch {
	case err == nil && result.Outcome == report.Exited:
		return p.cmd.Path, result, nil
	case c.context().Err() != nil:
		return "", nil, failedSetup(c.context().Err())
	case errors.Is(err, control.ErrEnded):
		return "", nil, failedSetup(errors.New("cordon ended without a report"))
	default:
		return "", nil, &SetupError{Report: result, Err: cmp.Or(err, errors.New("a signal ended the set-up"))}
	}
}

// A processRun is a command that has a cordon process of its own, which lends it its standard streams.
type processRun struct {
	*process
	call    *control.Call
	unwatch func() bool
}

func (c *Cmd) runInProcess(r control.Request) (execution, error) {
	p, err := c.startCordon(func(cmd *exec.Cmd, in, out *os.File) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
		cmd.Args = append(cmd.Args, "--fds", inherit(cmd, in, out))
	})
	if err != nil {
		return nil, err
	}
	c.Process = p.cmd.Process
	run := &processRun{process: p, call: control.Start(c.context(), p.conn, r, nil)}
	run.unwatch = context.AfterFunc(c.context(), p.conn.Hangup)
	return run, nil
}

func (r *processRun) started() bool { return r.call.Started() }

func (r *processRun) signal(signal os.Signal) error {
	if signal != os.Kill {
		return r.cmd.Process.Signal(signal)
	}
	// This way cordon lives to report it.
	if err := r.call.Signal(syscall.SIGKILL); err != nil {
		return os.ErrProcessDone
	}
	return nil
}

func (r *processRun) finish() (*report.Report, error) {
	result := r.call.Wait(nil)
	r.unwatch()
	r.conn.Close()
	err := r.cmd.Wait()
	if r.call.Lost() {
		result = lostReport(r.cmd.ProcessState, r.call.Started())
	}
	return result, err
}

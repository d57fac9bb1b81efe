// Package sandbox runs commands in cordon's sandbox, much as os/exec runs them
// outside.
//
// It is pure Go, and starts the cordon binary to do the confining: see
// [Cmd.Binary]. A command never runs unconfined. It ends, with all that it
// started, when its context ends or when the calling program dies.
//
// [Command] makes a fresh sandbox for one command. [Open] makes one for many, which
// start several times faster, and share its /tmp, loopback and background processes.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// A Cmd is a command being prepared or run in a sandbox. It runs once.
type Cmd struct {
	// Args holds the program and its arguments. The program is looked up inside
	// the sandbox, in the command's PATH.
	Args []string
	// Policy says what the command may do. The zero value is the default sandbox.
	// In a Sandbox, only Env and Limits.Timeout may be set.
	Policy policy.Policy
	// PolicyFiles are the files that Policy was loaded from, which the command then cannot change.
	PolicyFiles []string
	// ReadOnly takes back every grant but those to read, whatever Policy and the user's
	// own file say: no write lasts, and the network and the host's sockets are closed.
	ReadOnly bool
	// Denials has the Report list all that the sandbox refuses. In a Sandbox, these
	// three are fixed by Open.
	Denials bool
	// Dir is the command's working directory. Empty means the caller's.
	Dir string
	// Env is the command's environment; nil means the caller's. Either way, what
	// looks like a credential is left out unless Policy.Env asks for it.
	Env []string

	// The streams are as in os/exec: nil is the null device. Stderr gets only
	// what the command writes; cordon's own words are in the Report.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// Binary is the path of cordon. Empty means $CORDON_BIN, or else the first
	// cordon in the caller's PATH that the sandbox could not have written.
	Binary string

	// Consent is how package approval runs a command outside the sandbox, once a person has
	// chosen that. No other program can make one that is given.
	Consent control.Consent

	// Process is cordon's, once started. It passes signals on to the command. In a
	// Sandbox there may be none, so use Signal.
	Process *os.Process
	// Report is set once Wait has returned, or once Start has failed with a
	// *SetupError.
	Report *report.Report

	ctx context.Context
	// sandbox is nil for a command that gets a fresh one.
	sandbox *Sandbox
	// file is set for one of a Sandbox's file calls.
	file control.FileOp
	run  execution
	// The ends of the pipes that were asked for: the command's, and the caller's.
	farEnds, nearEnds []*os.File
}

// An execution is a Cmd that has been launched.
type execution interface {
	// started waits until the command runs, or never will.
	started() bool
	signal(os.Signal) error
	// finish waits for the end. Its error is one of copying a stream.
	finish() (*report.Report, error)
}

// Command returns a Cmd that runs name with args in the default sandbox.
func Command(name string, args ...string) *Cmd {
	return &Cmd{Args: append([]string{name}, args...)}
}

// CommandContext is like Command, but the end of ctx kills the command and all
// that it started. For a limit that lets it clean up, set Policy.Limits.Timeout.
func CommandContext(ctx context.Context, name string, args ...string) *Cmd {
	if ctx == nil {
		panic("nil Context")
	}
	c := Command(name, args...)
	c.ctx = ctx
	return c
}

// Run starts the command and waits for it.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

// Start returns once the command runs. If it cannot, the error is a *SetupError. It is
// an *ExitError if the sandbox is killed meanwhile, since the command may have run.
// After a successful Start, Wait must be called.
func (c *Cmd) Start() error {
	if c.run != nil || c.Report != nil {
		return errors.New("sandbox: already started")
	}
	run, err := c.launch()
	wire.CloseAll(c.farEnds)
	if err != nil {
		wire.CloseAll(c.nearEnds)
		failure := failedSetup(err)
		c.Report = failure.Report
		return failure
	}
	c.run = run
	if run.started() {
		return nil
	}
	err = c.Wait()
	_, isSetupError := errors.AsType[*SetupError](err)
	switch {
	case c.context().Err() != nil:
		return &SetupError{Report: c.Report, Err: c.context().Err()}
	case isSetupError, c.Report.Code == report.CodeSandboxKilled:
		return err
	default:
		return &SetupError{Report: c.Report, Err: err}
	}
}

func (c *Cmd) launch() (execution, error) {
	request, err := c.request()
	if err != nil {
		return nil, err
	}
	if c.sandbox != nil {
		return c.sandbox.launch(c, request)
	}
	return c.runInProcess(request)
}

// Signal sends a signal to the command. os.Kill ends all that it started.
func (c *Cmd) Signal(signal os.Signal) error {
	if c.run == nil {
		return errors.New("sandbox: not started")
	}
	return c.run.signal(signal)
}

// Wait returns once the command has ended, and nothing that it started is left. In
// a Sandbox, background processes go on, and what they write later to a Stdout or
// Stderr that is no *os.File is dropped.
//
// The error is nil for exit status 0, the context's if that ended the run, and
// else an *ExitError, unless copying a stream failed.
func (c *Cmd) Wait() error {
	if c.run == nil || c.Report != nil {
		return errors.New("sandbox: not started, or already waited for")
	}
	var err error
	c.Report, err = c.run.finish()
	wire.CloseAll(c.nearEnds)
	switch {
	case c.Report.ExitCode == 0:
		return err
	case c.Report.Outcome == report.SetupFailed:
		return &SetupError{Report: c.Report, Err: c.Report.Err()}
	case c.Report.Outcome == report.Signalled && c.context().Err() != nil:
		return c.context().Err()
	default:
		return &ExitError{Report: c.Report}
	}
}

// Output runs the command and returns its standard output. If Stderr is nil, an
// *ExitError holds the end of the standard error.
func (c *Cmd) Output() ([]byte, error) {
	if c.Stdout != nil {
		return nil, errors.New("sandbox: Stdout already set")
	}
	var stdout bytes.Buffer
	var stderr tail
	c.Stdout = &stdout
	if c.Stderr == nil {
		c.Stderr = &stderr
	}
	err := c.Run()
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = stderr.kept
	}
	return stdout.Bytes(), err
}

// CombinedOutput runs the command and returns its standard output and error.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	if c.Stdout != nil || c.Stderr != nil {
		return nil, errors.New("sandbox: Stdout or Stderr already set")
	}
	var output bytes.Buffer
	c.Stdout, c.Stderr = &output, &output
	err := c.Run()
	return output.Bytes(), err
}

// StdinPipe is as in os/exec.
func (c *Cmd) StdinPipe() (io.WriteCloser, error) {
	read, write, err := c.pipe("Stdin", c.Stdin != nil)
	if err != nil {
		return nil, err
	}
	c.Stdin = read
	c.farEnds = append(c.farEnds, read)
	c.nearEnds = append(c.nearEnds, write)
	return write, nil
}

// StdoutPipe is as in os/exec: read it to its end before calling Wait.
func (c *Cmd) StdoutPipe() (io.ReadCloser, error) { return c.outputPipe("Stdout", &c.Stdout) }

// StderrPipe is as in os/exec: read it to its end before calling Wait.
func (c *Cmd) StderrPipe() (io.ReadCloser, error) { return c.outputPipe("Stderr", &c.Stderr) }

func (c *Cmd) outputPipe(name string, stream *io.Writer) (io.ReadCloser, error) {
	read, write, err := c.pipe(name, *stream != nil)
	if err != nil {
		return nil, err
	}
	*stream = write
	c.farEnds = append(c.farEnds, write)
	c.nearEnds = append(c.nearEnds, read)
	return read, nil
}

func (c *Cmd) pipe(name string, taken bool) (read, write *os.File, err error) {
	if taken || c.run != nil || c.Report != nil {
		return nil, nil, errors.New("sandbox: " + name + " already set, or already started")
	}
	return os.Pipe()
}

func (c *Cmd) context() context.Context {
	if c.ctx == nil {
		return context.Background()
	}
	return c.ctx
}

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/cordon-sandbox/cordon/report"
)

// A SetupError means that the command never ran. For a program that the sandbox
// does not have, it matches exec.ErrNotFound.
type SetupError struct {
	Report *report.Report
	Err    error
}

func failedSetup(err error) *SetupError {
	return &SetupError{Report: report.Failure(err), Err: err}
}

func (e *SetupError) Error() string { return "cordon: " + e.Err.Error() }

func (e *SetupError) Unwrap() error { return e.Err }

// Is makes errors.Is(err, exec.ErrNotFound) work as with os/exec.
func (e *SetupError) Is(target error) bool {
	return target == exec.ErrNotFound && e.Report.ExitCode == report.StatusNotFound
}

// An ExitError means that the command ran, and failed or was ended.
type ExitError struct {
	Report *report.Report
	// Stderr is set by Cmd.Output.
	Stderr []byte
}

// ExitCode returns the command's status, 128+N after signal N, or 124 after a timeout.
func (e *ExitError) ExitCode() int { return e.Report.ExitCode }

func (e *ExitError) Error() string {
	switch e.Report.Outcome {
	case report.Timeout:
		return "timed out"
	case report.OOM:
		return "out of memory"
	case report.Signalled:
		return "signal: " + syscall.Signal(e.Report.Signal).String()
	default:
		return fmt.Sprintf("exit status %d", e.Report.ExitCode)
	}
}

// lostReport stands in for the report of a cordon that died, which kills its command.
func lostReport(state *os.ProcessState, started bool) *report.Report {
	why := fmt.Errorf("cordon ended without a report (%v)", state)
	if !started && state != nil && state.Exited() {
		return report.Failure(why)
	}
	lost := report.New()
	lost.EndBySignal(int(syscall.SIGKILL))
	lost.SetError(report.WithCode(report.CodeSandboxKilled, why))
	return lost
}

// tail keeps the last of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(data []byte) (int, error) {
	const limit = 64 << 10
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-limit):]
	return len(data), nil
}

package supervisor

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/report"
)

// grace is the time between a timeout's TERM and its KILL.
const grace = 2 * time.Second

// forwarding says what becomes of a signal sent to cordon.
type forwarding struct {
	reach protocol.Reach
	// fatal signals end a run whose command has not started yet.
	fatal bool
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 2*len(forwarded))
	for number := range forwarded {
		signal.Notify(signals, number)
	}
	outliveBrokenPipes()
	return signals
}

// cancelOnSignal returns a context that a fatal signal cancels. stop ends the
// watch, and returns that signal or zero.
func (s *Supervisor) cancelOnSignal(parent context.Context) (ctx context.Context, stop func() syscall.Signal) {
	ctx, cancel := context.WithCancel(parent)
	caught := make(chan syscall.Signal, 1)
	go func() {
		defer close(caught)
		for {
			select {
			case <-ctx.Done():
				if parent.Err() != nil {
					caught <- syscall.SIGKILL
				}
				return
			case received := <-s.signals:
				if number := received.(syscall.Signal); forwarded[number].fatal && !slices.Contains(s.Ignored, number) {
					caught <- number
					cancel()
					return
				}
			}
		}
	}()
	return ctx, func() syscall.Signal {
		cancel()
		return <-caught
	}
}

// wait records how the command ends. What it leaves running ends with the sandbox.
func (s *Supervisor) wait(ctx context.Context, process backend.Process, timeout time.Duration) {
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	// Cordon stops only along with a command that was asked to. Else a command
	// could stop the clock, while its children went on.
	suspending, terminated := false, false
	for {
		select {
		case received := <-s.signals:
			number := received.(syscall.Signal)
			suspending = suspending && number != sigCONT || number == sigTSTP
			terminated = terminated || number == syscall.SIGTERM
			process.Signal(number, forwarded[number].reach)
		case <-ctx.Done():
			s.report.EndBySignal(int(syscall.SIGKILL))
			return
		case <-deadline:
			s.report.Outcome, s.report.ExitCode = report.Timeout, report.StatusTimeout
			terminate(process)
			return
		case event, open := <-process.Events():
			if !open {
				s.report.EndBySignal(int(syscall.SIGKILL))
				s.report.Error = "the sandbox was killed from outside, and the command with it"
				return
			}
			if s.record(event) {
				// The TERM may have been for a whole group, as timeout(1) sends it.
				if terminated {
					terminate(process)
				}
				return
			}
			if suspending {
				suspendSelf()
			}
		}
	}
}

// record reports whether event ends the run.
func (s *Supervisor) record(event backend.Event) bool {
	switch event.Kind {
	case backend.Exited:
		s.report.Outcome, s.report.ExitCode = report.Exited, event.Code
		return true
	case backend.Killed:
		s.report.EndBySignal(event.Code)
		return true
	default:
		return false
	}
}

// terminate gives the whole tree, not just the command, its time to clean up.
func terminate(process backend.Process) {
	process.Signal(syscall.SIGTERM, protocol.ReachAll)
	process.Signal(sigCONT, protocol.ReachAll)
	deadline := time.After(grace)
	for {
		select {
		case <-deadline:
			return
		case _, open := <-process.Events():
			if !open {
				return
			}
		}
	}
}

package supervisor

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/report"
)

// grace is the time between a timeout's TERM and its KILL.
const grace = 2 * time.Second

// forwarding says what becomes of a signal sent to cordon.
type forwarding struct {
	reach private.Reach
	// fatal signals end a run whose command has not started yet.
	fatal bool
}

// catchSignals takes a round trip between threads for each, so it runs beside the set-up.
func catchSignals(signals chan<- os.Signal) {
	for number := range forwarded {
		signal.Notify(signals, number)
	}
}

// cancelOnSignal returns a context that a fatal signal cancels. stop ends the
// watch, and returns that signal or zero.
func (s *Supervisor) cancelOnSignal(parent context.Context) (ctx context.Context, stop func() syscall.Signal) {
	ctx, cancel := context.WithCancel(parent)
	caught := make(chan syscall.Signal, 1)
	go func() {
		defer close(caught)
		catchSignals(s.signals)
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

// A watch is what has been asked of a running command.
type watch struct {
	*Supervisor
	process backend.Process
	console *console
	// timed says that a clock is running, which stops while cordon is stopped.
	timed bool
	// asked holds the signals that were passed on, since the last continuation.
	asked map[syscall.Signal]bool
}

// wait records how the command ends. It reports whether the sandbox is still there.
func (s *Supervisor) wait(ctx context.Context, process backend.Process, c *console, timeout time.Duration) bool {
	w := watch{Supervisor: s, process: process, console: c, timed: timeout > 0, asked: map[syscall.Signal]bool{}}
	var deadline <-chan time.Time
	if w.timed {
		deadline = time.After(timeout)
	}
	for {
		select {
		case received := <-s.signals:
			w.forward(received.(syscall.Signal))
		case <-c.retry():
			c.attach()
		case <-ctx.Done():
			s.report.EndBySignal(int(syscall.SIGKILL))
			return true
		case <-deadline:
			s.report.Outcome, s.report.ExitCode = report.Timeout, report.StatusTimeout
			terminate(process)
			return true
		case event, open := <-process.Events():
			if !open {
				s.report.EndBySignal(int(syscall.SIGKILL))
				s.report.Error = "the sandbox was killed from outside, and the command with it"
				return false
			}
			if s.record(event) {
				w.ended()
				return true
			}
			w.stopped(syscall.Signal(event.Code))
		}
	}
}

func (w *watch) forward(number syscall.Signal) {
	if number == sigWINCH && w.console.resize() {
		return
	}
	if number == sigCONT {
		w.console.attach()
	}
	w.asked[number] = true
	w.process.Signal(number, forwarded[number].reach)
}

func (w *watch) stopped(stop syscall.Signal) {
	wantsKeyboard, hasKeyboard := w.console.wantsKeyboard(stop)
	typed := w.console.typedSuspend()
	// A command that stops itself must not stop the clock, while its children go on.
	if hasKeyboard || !typed && !w.asked[sigTSTP] && (w.timed || w.console == nil) {
		return
	}
	delete(w.asked, sigTSTP)
	w.console.suspend(stop, typed, w.signals)
	if !wantsKeyboard {
		w.process.Signal(sigCONT, private.ReachGroup)
	}
}

func (w *watch) ended() {
	w.tookInterrupt = w.console.typedInterrupt()
	w.interrupted = w.report.Signal == int(syscall.SIGINT) && w.console != nil && (w.tookInterrupt || w.asked[syscall.SIGINT])
	// The TERM may have been for a whole group, as timeout(1) sends it.
	if w.asked[syscall.SIGTERM] {
		terminate(w.process)
	}
}

// killRest returns once nothing that the command started is left.
func killRest(process backend.Process) {
	process.Signal(syscall.SIGKILL, private.ReachAll)
	for range process.Events() {
		continue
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
	process.Signal(syscall.SIGTERM, private.ReachAll)
	process.Signal(sigCONT, private.ReachAll)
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

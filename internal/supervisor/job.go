package supervisor

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
)

// Grace is the time that processes get between SIGTERM and SIGKILL.
const Grace = 2 * time.Second

// A job implements Job for a command that this process supervises. It is the one place that
// keeps a command's time, passes on its signals, and ends what it leaves behind.
type job struct {
	sandbox backend.Sandbox
	process backend.Process
	timeout time.Duration
	// single says that this is the sandbox's one command, so that nothing may outlive it.
	single bool
	stops  chan syscall.Signal
	ended  chan jobEnd

	mu sync.Mutex
	// passed holds the signals that the caller has sent.
	passed map[syscall.Signal]bool
	over   bool
}

// A jobEnd says how a command ended.
type jobEnd struct {
	// event is backend.Exited or backend.Killed. It means nothing after a timeout.
	event                 backend.Event
	timedOut, sandboxDied bool
}

func killedBy(signal syscall.Signal) backend.Event {
	return backend.Event{Kind: backend.Killed, Code: int(signal)}
}

// startJob watches a process on a goroutine of its own, so that no caller can hold up the clock.
func startJob(
	ctx context.Context, sandbox backend.Sandbox, process backend.Process, timeout time.Duration, single bool,
) *job {
	j := &job{
		sandbox: sandbox,
		process: process,
		timeout: timeout,
		single:  single,
		stops:   make(chan syscall.Signal, 1),
		ended:   make(chan jobEnd, 1),
		passed:  map[syscall.Signal]bool{},
	}
	go func() {
		end := j.watch(ctx)
		j.mu.Lock()
		j.over = true
		j.mu.Unlock()
		j.ended <- end
		close(j.stops)
	}()
	return j
}

// wait returns once the command has ended, along with whatever has to end with it.
func (j *job) wait() jobEnd { return <-j.ended }

func (j *job) watch(ctx context.Context) jobEnd {
	var deadline <-chan time.Time
	if j.timeout > 0 {
		deadline = time.After(j.timeout)
	}
	for {
		select {
		case <-ctx.Done():
			j.killTree()
			return jobEnd{event: killedBy(Interruption(ctx).Signal)}
		case <-deadline:
			j.terminateTree()
			return jobEnd{timedOut: true}
		case event, open := <-j.process.Events():
			switch {
			case !open:
				return jobEnd{event: killedBy(syscall.SIGKILL), sandboxDied: true}
			case event.Kind == backend.Stopped:
				j.postStop(syscall.Signal(event.Code))
			default:
				j.endLeftovers(event)
				return jobEnd{event: event}
			}
		}
	}
}

// postStop drops a stop while an earlier one is unread, since a command can stop any number of times.
func (j *job) postStop(signal syscall.Signal) {
	select {
	case j.stops <- signal:
	default:
	}
}

// endLeftovers decides on the processes that outlive a command. In a named sandbox they go on,
// unless the caller has signalled the command to end, and so means all of its work.
func (j *job) endLeftovers(last backend.Event) {
	killer := syscall.Signal(last.Code)
	userEndedIt := last.Kind == backend.Killed && j.wasPassed(killer) &&
		slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT}, killer)
	switch {
	// A SIGTERM may have been meant for a whole group, as that of timeout(1) is.
	case j.wasPassed(syscall.SIGTERM), userEndedIt && !j.single:
		j.terminateTree()
	case j.single:
		j.killTree()
	}
}

// terminateTree gives all of the command's processes the grace period to clean up, and kills the rest.
func (j *job) terminateTree() {
	j.process.Signal(syscall.SIGTERM, backend.ScopeTree)
	j.process.Signal(sigCONT, backend.ScopeTree)
	j.awaitDrained(time.After(Grace))
	j.killTree()
}

// killTree returns once nothing that the command started is left.
func (j *job) killTree() {
	j.process.Signal(syscall.SIGKILL, backend.ScopeTree)
	j.awaitDrained(nil)
}

func (j *job) awaitDrained(deadline <-chan time.Time) {
	defer role.KeepRunning()()
	for open := true; open; {
		select {
		case _, open = <-j.process.Events():
		case <-deadline:
			return
		}
	}
}

func (j *job) wasPassed(signal syscall.Signal) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.passed[signal]
}

func (j *job) Signal(signal syscall.Signal) {
	j.mu.Lock()
	over := j.over
	j.passed[signal] = true
	j.mu.Unlock()
	switch {
	case over:
	case slices.Contains(groupSignals, signal):
		j.process.Signal(signal, backend.ScopeGroup)
	default:
		j.process.Signal(signal, backend.ScopeCommand)
	}
}

func (j *job) Stops() <-chan syscall.Signal { return j.stops }

func (j *job) Timed() bool { return j.timeout > 0 }

func (j *job) Terminal() *os.File {
	if process, ok := j.process.(backend.TerminalProcess); ok {
		return process.Terminal()
	}
	return nil
}

func (j *job) Foreground() {
	if process, ok := j.process.(backend.TerminalProcess); ok {
		process.Foreground()
	}
}

func (j *job) RestoreOnDeath(tty *os.File, modes []byte) {
	if restorer, ok := j.sandbox.(backend.TerminalRestorer); ok {
		restorer.RestoreOnDeath(tty, modes)
	}
}

func (*job) ReleaseTerminal(master *os.File) { master.Close() }

func (end jobEnd) record(rec *Recorder, timeout time.Duration) {
	switch {
	case end.timedOut:
		rec.Outcome, rec.ExitCode = report.Timeout, report.StatusTimeout
		rec.Notice(notice.TimedOut(timeout))
	case end.event.Kind == backend.Exited:
		rec.Outcome, rec.ExitCode = report.Exited, end.event.Code
	default:
		rec.EndBySignal(end.event.Code)
	}
	if end.sandboxDied {
		rec.SetError(report.WithCode(report.CodeSandboxKilled,
			errors.New("the sandbox was killed from outside, and the command with it")))
	}
}

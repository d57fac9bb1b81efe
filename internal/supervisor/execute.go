package supervisor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// A starter is the part of a sandbox that a console needs.
type starter interface {
	Start(backend.Command) (backend.Process, error)
	RestoreOnDeath(terminal *os.File, modes []byte)
}

// A run is the only command of a sandbox.
type run struct {
	site
	command backend.Command
	timeout time.Duration
	// inspect looks at the host's files once no process is left. It may be nil.
	inspect func() []string
}

// execute runs the command, and closes the sandbox.
func (s *Supervisor) execute(ctx context.Context, r run) error {
	logrus.Debug("step: the sandbox is up")
	s.announce(r.site)
	r.command.Ignored, r.command.Streams, r.command.Last = s.Ignored, standardStreams(), true
	process, console, err := s.start(r)
	if err != nil {
		if r.box.Close().OOMKills > 0 {
			err = backend.ErrTooLittleMemory
		}
		if r.inspect != nil {
			r.inspect() // nothing ran, but this closes the run's records
		}
		return err
	}
	logrus.Debug("step: the command runs")
	releaseStreams()
	if s.Started != nil {
		s.Started()
	}
	emptied := s.wait(ctx, process, console, r.timeout)
	if emptied {
		killRest(process)
	}

	logrus.Debug("step: the command has ended")
	// The inspection overlaps with the tear-down, unless processes may be left.
	closed := make(chan backend.Ending, 1)
	go func() { closed <- r.box.Close() }()
	ending := sync.OnceValue(func() backend.Ending { return <-closed })
	if !emptied {
		ending()
	}
	if master := console.finish(); master != nil {
		master.Close()
	}
	s.noticeTimeout(r.timeout)
	if r.inspect != nil {
		s.notice(r.inspect()...)
	}
	s.recordEnding(ending())
	logrus.Debug("step: the sandbox is gone")
	return nil
}

func (s *Supervisor) start(r run) (backend.Process, *console, error) {
	if s.SharesTerminal {
		process, err := r.box.Start(r.command)
		return process, nil, err
	}
	return startOnConsole(r.box, r.command)
}

// noticeTimeout tells a command that ran out of time from one that chose to exit with 124.
func (s *Supervisor) noticeTimeout(timeout time.Duration) {
	if s.report.Outcome == report.Timeout {
		s.notice(fmt.Sprintf("the command timed out after %v", timeout))
	}
}

func (s *Supervisor) recordEnding(ending backend.Ending) {
	s.notice(ending.Notices...)
	if ending.Error != "" {
		s.report.Error = ending.Error
	}
	if ending.OOMKills == 0 || s.report.Outcome == report.OOM {
		return
	}
	s.notice("the limit on memory killed a process; --memory raises it")
	if s.report.ExitCode != 0 && s.report.Outcome != report.Timeout {
		s.report.Outcome, s.report.Error = report.OOM, ending.Error
	}
}

func failureStatus(err error) int {
	switch private.CauseOf(err) {
	case private.CauseNotFound:
		return report.StatusNotFound
	case private.CauseNotExecutable:
		return report.StatusNotExecutable
	default:
		return report.StatusSetupFailed
	}
}

// explainHidden says so when a program is missing only inside.
func explainHidden(err error, p *plan.Plan, program string) error {
	if cause := private.CauseOf(err); cause != private.CauseNotFound && cause != private.CauseNotExecutable {
		return err
	}
	if filepath.Base(program) != program {
		program = paths.Anchor(program, p.Dir)
	}
	path, lookErr := exec.LookPath(program)
	if lookErr == nil {
		path, lookErr = filepath.EvalSymlinks(path)
	}
	if rule := p.Rules.At(path); lookErr == nil && (rule.Access == plan.Private || rule.Access == plan.Deny) {
		return fmt.Errorf("%w: the sandbox hides %s (%s); show it with --read %s", err, rule.Path, rule.Reason, filepath.Dir(path))
	}
	return err
}

// Package supervisor is a sandbox's process on the host. It takes a request to
// a backend, and then looks after signals, the time limit and the report.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/specs"
)

// backends has an entry for each name that a Policy accepts.
var backends = map[policy.Backend]backend.Backend{
	policy.BackendAuto:      container.Backend{},
	policy.BackendContainer: container.Backend{},
}

// A Request is one command and the sandbox to run it in.
type Request struct {
	Policy policy.Policy
	// Dir is the absolute path of the folder to act in.
	Dir  string
	Args []string
	// Env is the command's environment before scrubbing. Nil means cordon's own.
	Env []string
}

// A Supervisor runs one command in this process's place: the command takes
// over its standard streams, and gets the signals sent to it.
type Supervisor struct {
	// Ignored lists the signals that were ignored when the process started.
	Ignored []syscall.Signal
	// Notify shows a notice to the user.
	Notify func(notice string)
	// Started, if set, is called once the command runs.
	Started func()

	report  *report.Report
	signals chan os.Signal
}

// Describe returns what the backend would be given for r, and runs nothing.
func Describe(r Request) ([]byte, error) {
	p, chosen, err := resolve(r)
	if err != nil {
		return nil, err
	}
	return chosen.Describe(p, r.Args)
}

func resolve(r Request) (*plan.Plan, backend.Backend, error) {
	host := plan.ThisHost(r.Dir)
	if r.Env != nil {
		host.CommandEnviron = r.Env
	}
	p, err := plan.Resolve(r.Policy, host)
	return p, backends[cmp.Or(r.Policy.Backend, policy.BackendAuto)], err
}

// Run runs r's command in a fresh sandbox, and returns once nothing is left of it.
// The end of ctx kills the command.
func (s *Supervisor) Run(ctx context.Context, r Request) *report.Report {
	return s.supervise(func() error {
		p, chosen, err := resolve(r)
		if err != nil {
			return err
		}
		logrus.WithFields(logrus.Fields{"workspace": p.Workspace, "scrubbed": p.Scrubbed}).Debug("resolved the plan")
		s.report.Backend = string(chosen.Name())
		unenforced, err := backend.Check(chosen.Name(), p)
		if err != nil {
			return err
		}
		if len(unenforced) > 0 {
			s.report.Unenforced = unenforced
			s.notice("not enforced on this host: " + strings.Join(unenforced, "; "))
		}
		for _, notice := range p.Notices {
			s.notice(notice)
		}
		command := backend.Command{Args: r.Args, Env: p.Environ(chosen.Name()), Dir: p.Dir, Umask: currentUmask()}
		err = s.run(ctx, func(ctx context.Context) (backend.Sandbox, error) { return chosen.Up(ctx, p) }, command, p.Timeout)
		return explainHidden(err, p, r.Args[0])
	})
}

// RunSpec runs the process of a sandbox's spec, such as Describe returns.
func (s *Supervisor) RunSpec(ctx context.Context, spec *specs.Spec) *report.Report {
	return s.supervise(func() error {
		s.report.Backend = string(policy.BackendContainer)
		if err := spec.CheckSandbox(uint32(os.Geteuid()), uint32(os.Getegid())); err != nil {
			return err
		}
		process := spec.Process
		command := backend.Command{Args: process.Args, Env: process.Env, Dir: process.Cwd, Umask: currentUmask()}
		if process.User.Umask != nil {
			command.Umask = int(*process.User.Umask)
		}
		return s.run(ctx, func(ctx context.Context) (backend.Sandbox, error) { return container.UpSpec(ctx, spec) }, command, 0)
	})
}

// supervise calls body, whose error means that the command never ran.
func (s *Supervisor) supervise(body func() error) *report.Report {
	began := time.Now()
	s.report, s.signals = report.New(), catchSignals()
	if err := body(); err != nil {
		s.report.Fail(failureStatus(err), err)
	}
	s.report.DurationSeconds = time.Since(began).Seconds()
	return s.report
}

func failureStatus(err error) int {
	switch protocol.CauseOf(err) {
	case protocol.CauseNotFound:
		return report.StatusNotFound
	case protocol.CauseNotExecutable:
		return report.StatusNotExecutable
	default:
		return report.StatusSetupFailed
	}
}

// explainHidden says so when a program is missing only inside.
func explainHidden(err error, p *plan.Plan, program string) error {
	if protocol.CauseOf(err) != protocol.CauseNotFound || filepath.Base(program) == program {
		return err
	}
	path, statErr := filepath.EvalSymlinks(paths.Anchor(program, p.Dir))
	if rule := p.Rules.At(path); statErr == nil && rule.Access == plan.Private {
		return fmt.Errorf("%w: the sandbox has a %s of its own; show it the host's file with --write %s", err, rule.Path, path)
	}
	return err
}

func (s *Supervisor) notice(text string) {
	s.report.Notices = append(s.report.Notices, text)
	s.Notify(text)
}

// run is "up, one command, down".
func (s *Supervisor) run(ctx context.Context, up func(context.Context) (backend.Sandbox, error), command backend.Command, timeout time.Duration) error {
	command.Ignored, command.Streams = s.Ignored, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}
	if err := checkStreams(command.Streams); err != nil {
		return err
	}
	setup, stopWatching := s.cancelOnSignal(ctx)
	box, err := up(setup)
	signal := stopWatching()
	if err == nil {
		defer box.Close()
	}
	if signal != 0 {
		s.report.EndBySignal(int(signal))
		return nil
	}
	if err != nil {
		return err
	}
	s.report.LandlockABI = int(box.LandlockABI())
	process, err := box.Start(command)
	if err != nil {
		return err
	}
	releaseStreams()
	if s.Started != nil {
		s.Started()
	}
	s.wait(ctx, process, timeout)
	return nil
}

// checkStreams refuses a folder, since /proc/self/fd/N/.. would lead from it to
// the host's own tree, past every mount.
func checkStreams(streams [3]*os.File) error {
	for _, stream := range streams {
		if info, err := stream.Stat(); err == nil && info.IsDir() {
			return errors.New(stream.Name() + " is a folder, which would lead out of the sandbox; redirect it from a file")
		}
	}
	return nil
}

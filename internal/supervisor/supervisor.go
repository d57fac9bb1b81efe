// Package supervisor is a sandbox's process on the host. It takes a request to
// a backend, and then looks after the terminal, signals, the time limit and the
// report.
package supervisor

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/audit"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/specs"
)

// A Supervisor runs one command in this process's place: the command takes
// over its standard streams, and gets the signals sent to it.
type Supervisor struct {
	// Ignored lists the signals that were ignored when the process started.
	Ignored []syscall.Signal
	// Notify shows a notice to the user, and Warn one that must not be silenced.
	Notify, Warn func(notice string)
	// SharesTerminal gives the command the user's terminal as it is, in place of one of its
	// own. It is in another session, so it cannot type into that.
	SharesTerminal bool
	// Started, if set, is called once the command runs.
	Started func()

	report  *report.Report
	signals chan os.Signal
	// interrupted says that Ctrl-C on the user's terminal ended the command,
	// and tookInterrupt that the rest of the job never saw that key.
	interrupted, tookInterrupt bool
}

// Run runs r's command in a fresh sandbox, and returns once nothing is left of it.
// The end of ctx kills the command.
func (s *Supervisor) Run(ctx context.Context, r Request) *report.Report {
	return s.supervise(func() error {
		j, err := newJob(r)
		if err != nil {
			return err
		}
		return s.runJob(ctx, j, r.Args)
	})
}

func (s *Supervisor) runJob(ctx context.Context, j job, args []string) error {
	at, err := s.build(ctx, j)
	if at.box == nil {
		return err
	}
	page, denied := at.router.outward.OpenPage(), at.lookout.open()
	defer func() {
		s.notice(at.router.close()...)
		s.recordDenials(denied)
		s.recordPage(page, "")
		s.notice(seal(at.held, s.report)...)
	}()
	p := at.plan
	before, err := audit.Before(p, at.box.Built().Unguarded(p))
	if err != nil {
		at.box.Close()
		return err
	}
	inspect := func() []string { return report.Texts(before.Notices()) }
	if at.held != nil {
		before.Drop() // nothing reaches the host before it is applied
		inspect = nil
	}
	env := at.environ(p)
	if at.approved = j.approved; at.approved {
		env = p.Unscrubbed(j.options.Environ)
	}
	err = s.execute(ctx, run{
		site: at, command: backend.Command{Args: args, Env: env, Dir: p.Dir, Umask: currentUmask()},
		timeout: p.Limits.Timeout, inspect: inspect,
	})
	return explainHidden(err, p, args[0])
}

// RunSpec runs the process of a sandbox's spec, such as Describe returns. The
// process gets each inherited file under the number that it has here.
func (s *Supervisor) RunSpec(ctx context.Context, spec *specs.Spec, inherited ...*os.File) *report.Report {
	return s.supervise(func() error {
		s.report.Backend = string(plan.Container)
		box, err := s.up(ctx, func(ctx context.Context) (backend.Sandbox, error) {
			return container.UpSpec(ctx, func() (*specs.Spec, error) {
				return spec, spec.CheckSandbox(uint32(os.Geteuid()), uint32(os.Getegid()))
			})
		})
		if box == nil {
			return err
		}
		process := spec.Process
		command := backend.Command{Args: process.Args, Env: process.Env, Dir: process.Cwd, Umask: currentUmask(), Inherited: inherited}
		if spec.Cordon != nil {
			command.Filter = spec.Cordon.Filter
		}
		if process.User.Umask != nil {
			command.Umask = int(*process.User.Umask)
		}
		return s.execute(ctx, run{site: site{box: box}, command: command})
	})
}

// supervise calls body, whose error means that the command never ran.
func (s *Supervisor) supervise(body func() error) *report.Report {
	began := time.Now()
	logrus.Debug("step: read the command line")
	s.report, s.signals = report.New(), make(chan os.Signal, 2*len(forwarded))
	outliveBrokenPipes()
	err := checkStreams(standardStreams())
	if err == nil {
		err = body()
	}
	if err != nil {
		s.report.Fail(failureStatus(err), err)
	}
	s.report.DurationSeconds = time.Since(began).Seconds()
	return s.report
}

func (s *Supervisor) notice(texts ...string) {
	for _, text := range texts {
		s.report.Notices = append(s.report.Notices, text)
		s.Notify(text)
	}
}

func standardStreams() [3]*os.File { return [3]*os.File{os.Stdin, os.Stdout, os.Stderr} }

// checkStreams refuses a directory, since /proc/self/fd/N/.. would lead from it to
// the host's own tree, past every mount.
func checkStreams(streams [3]*os.File) error {
	for i, stream := range streams {
		if info, err := stream.Stat(); err == nil && info.IsDir() {
			return errors.New(standardStreams()[i].Name() + " is a folder, which would lead out of the sandbox; redirect it from a file")
		}
	}
	return nil
}

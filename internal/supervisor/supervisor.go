// Package supervisor is a sandbox's process on the host. It takes a request to
// a backend, and then looks after the terminal, signals, the time limit and the
// report.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/aftermath"
	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/changes"
	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/protocol"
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

// A starter is the part of a sandbox that a console needs.
type starter interface {
	Start(backend.Command) (backend.Process, error)
	RestoreOnDeath(terminal *os.File, modes []byte)
}

// A site is a sandbox that is up.
type site struct {
	box backend.Sandbox
	// plan and router are nil for a sandbox that was made from a spec.
	plan    *plan.Plan
	router  *router
	lookout *lookout
	// held is nil but under review.
	held *changes.Recording
	gaps []backend.Gap
	// refused says why this backend is not the first choice.
	refused noBackend
	// approved says that a person chose to do without walls.
	approved bool
}

// A run is the only command of a sandbox.
type run struct {
	site
	command backend.Command
	timeout time.Duration
	// inspect looks at the host's files once no process is left. It may be nil.
	inspect func() []string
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
	before, err := aftermath.Before(p, at.box.Built().Unguarded(p))
	if err != nil {
		at.box.Close()
		return err
	}
	inspect := before.Notices
	if at.held != nil {
		before.Drop() // nothing reaches the host before it is applied
		inspect = nil
	}
	env := at.environ(p)
	if at.approved = j.approved; at.approved {
		env = p.Unscrubbed(j.host)
	}
	err = s.execute(ctx, run{
		site: at, command: backend.Command{Args: args, Env: env, Dir: p.Dir, Umask: currentUmask()},
		timeout: p.Limits.Timeout, inspect: inspect,
	})
	return explainHidden(err, p, args[0])
}

// build returns no sandbox and no error if a signal ended the run first.
func (s *Supervisor) build(ctx context.Context, j job) (at site, err error) {
	resolve := sync.OnceValues(func() (*plan.Plan, error) { return s.resolve(j) })
	at.box, err = s.up(ctx, func(ctx context.Context) (backend.Sandbox, error) {
		return j.up(ctx, func(b backend.Backend, refused noBackend) (_ *plan.Plan, err error) {
			at.refused = refused
			if at.plan, err = resolve(); err == nil {
				s.report.Backend = string(b.Name())
				at.gaps, err = backend.Check(b.Name(), at.plan)
			}
			if err == nil && len(at.plan.Held) > 0 && at.held == nil {
				at.held, err = changes.Begin(at.plan)
			}
			return at.plan, err
		})
	})
	if at.box == nil {
		seal(at.held, s.report)
		return site{}, err
	}
	at.lookout = newLookout(at.box, at.plan, plan.Backend(s.report.Backend), j.host.Lasting != nil)
	at.router = newRouter(at.box.Built().Loopback)
	routes := at.plan.Routes
	if at.box.Built().SharesLoopback {
		routes.Forward, routes.Publish = nil, nil
	}
	if err := at.router.open(routes); err != nil {
		at.box.Close()
		seal(at.held, s.report)
		return site{}, err
	}
	return at, nil
}

// environ returns the environment of the command that p is the Plan of.
func (at site) environ(p *plan.Plan) []string {
	built := at.box.Built()
	if built.Loopback == nil {
		return built.Environ(p)
	}
	return p.Override(built.Environ(p), p.Routes.ProxyEnv...)
}

func (s *Supervisor) resolve(j job) (*plan.Plan, error) {
	p, err := plan.Resolve(j.policy, j.host)
	if err != nil {
		return nil, err
	}
	logrus.WithFields(logrus.Fields{"workspace": p.Workspace, "scrubbed": p.Scrubbed}).Debug("step: resolved the plan")
	s.notice(p.Notices...)
	if p.AgentFolder != "" {
		if err := os.MkdirAll(p.AgentFolder, 0o700); err != nil {
			return nil, fmt.Errorf("--agent: %w; XDG_STATE_HOME moves it", err)
		}
	}
	return p, nil
}

const unconfinedWarning = "WARNING: the command runs with no sandbox, since this host has none and " + optOutVariable + " is set"

// announce tells of what the sandbox lacks.
func (s *Supervisor) announce(r site) {
	var workspace string
	if r.plan != nil {
		workspace = r.plan.Workspace
	}
	built := r.box.Built()
	gaps := slices.Concat(r.gaps, built.Gaps)
	s.report.LandlockABI, s.report.Unenforced = int(built.LandlockABI), backend.Lines(gaps)
	switch name := plan.Backend(s.report.Backend); {
	case r.approved:
	case name == plan.Unconfined:
		s.report.Notices = append(s.report.Notices, unconfinedWarning)
		s.Warn(unconfinedWarning)
	case len(r.refused) > 0:
		s.report.Unenforced = append(s.report.Unenforced, r.refused.Error())
		s.notice("this host refuses " + r.refused[0].Refused + ", so " + backend.Summary(name, workspace, gaps))
	case len(gaps) > 0:
		s.notice(backend.Summary(name, workspace, gaps))
	}
	s.notice(built.Notices...)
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

// up returns no sandbox and no error if a signal ended the run first.
func (s *Supervisor) up(ctx context.Context, build func(context.Context) (backend.Sandbox, error)) (backend.Sandbox, error) {
	setup, stopWatching := s.cancelOnSignal(ctx)
	box, err := build(setup)
	signal := stopWatching()
	if signal == 0 {
		return box, err
	}
	if err == nil {
		box.Close()
	}
	s.report.EndBySignal(int(signal))
	return nil, nil
}

// execute runs the command, and closes the sandbox.
func (s *Supervisor) execute(ctx context.Context, r run) error {
	logrus.Debug("step: the sandbox is up")
	s.announce(r.site)
	r.command.Ignored, r.command.Streams, r.command.Last = s.Ignored, standardStreams(), true
	process, console, err := s.start(r)
	if err != nil {
		if r.box.Close().OutOfMemory {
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

func (s *Supervisor) recordEnding(ending backend.Ending) {
	s.notice(ending.Notices...)
	if ending.Error != "" {
		s.report.Error = ending.Error
	}
	if !ending.OutOfMemory {
		return
	}
	s.notice("the limit on memory killed a process; --memory raises it")
	if s.report.ExitCode != 0 && s.report.Outcome != report.Timeout {
		s.report.Outcome, s.report.Error = report.OOM, ending.Error
	}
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
	if cause := protocol.CauseOf(err); cause != protocol.CauseNotFound && cause != protocol.CauseNotExecutable {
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

func (s *Supervisor) notice(texts ...string) {
	for _, text := range texts {
		s.report.Notices = append(s.report.Notices, text)
		s.Notify(text)
	}
}

func standardStreams() [3]*os.File { return [3]*os.File{os.Stdin, os.Stdout, os.Stderr} }

// checkStreams refuses a folder, since /proc/self/fd/N/.. would lead from it to
// the host's own tree, past every mount.
func checkStreams(streams [3]*os.File) error {
	for i, stream := range streams {
		if info, err := stream.Stat(); err == nil && info.IsDir() {
			return errors.New(standardStreams()[i].Name() + " is a folder, which would lead out of the sandbox; redirect it from a file")
		}
	}
	return nil
}

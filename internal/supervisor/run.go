package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/filecall"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/report"
)

// A preparedCommand is a request that the sandbox has accepted, in the terms of its backend.
type preparedCommand struct {
	// plan is the command's own. It is nil in a sandbox that was made from a spec.
	plan *plan.Plan
	// command lacks what is the same for every kind of sandbox, which start adds.
	command backend.Command
	timeout time.Duration
	// scrubbed names the variables that were left out.
	scrubbed []string
	// leave, if set, must be called once the command has ended, or has failed to start.
	leave func()
}

// closes reports whether a path leads to what is denied, or among people's hidden files. It need not exist.
func (c preparedCommand) closes(path string) bool {
	if c.plan == nil {
		return false
	}
	loc, err := hostfs.Locate(control.Join(c.plan.Dir, path))
	if err != nil {
		return false
	}
	rule := c.plan.Rules.At(loc.Path)
	return rule.Closes() || rule.Access == plan.Deny
}

// A prepareFunc checks a request, and works out its command.
type prepareFunc func(control.Request, *Recorder) (preparedCommand, error)

// prepareSingle returns the prepareFunc of a sandbox that was opened for its one command.
// An unconfined command gets environ with its secrets.
func (in *Instance) prepareSingle(unconfined bool, environ []string) prepareFunc {
	return func(r control.Request, _ *Recorder) (preparedCommand, error) {
		p := in.plan.Load()
		command := backend.Command{Args: p.Command(r.Args), Env: in.environ(p), Dir: p.Dir}
		prepared := preparedCommand{plan: p, command: command, timeout: p.Limits.Timeout, scrubbed: p.Scrubbed}
		if unconfined {
			prepared.command.Env = p.Unscrubbed(environ)
			prepared.scrubbed = nil
		}
		return prepared, nil
	}
}

// environ returns the environment of the command that p was resolved for.
func (in *Instance) environ(p *plan.Plan) []string {
	env := in.sandbox.Environ(p)
	if in.router == nil {
		return env
	}
	return p.Override(env, p.Routes.ProxyEnv...)
}

// whileOpen calls use, and keeps Close from closing any service meanwhile.
func (in *Instance) whileOpen(use func() error) error {
	in.running.RLock()
	defer in.running.RUnlock()
	if in.closed {
		return control.ErrEnded
	}
	return use()
}

// Run is the Runner for this sandbox. In a named one, any number of Runs may overlap.
func (in *Instance) Run(ctx context.Context, c Command, rec *Recorder) error {
	return in.whileOpen(func() error {
		in.describe(rec)
		denials := in.single.denials
		if in.name != "" {
			denials = in.journal.open()
			defer in.journal.report(denials, rec)
		}
		in.journal.sendLive(denials, c)
		c.Request.Args = in.hideSecrets(c.Request.Args)
		c.Request.Env = in.hideSecrets(c.Request.Env)
		prepared, err := in.prepare(c.Request, rec)
		if err != nil {
			return err
		}
		rec.Scrubbed = append(rec.Scrubbed, prepared.scrubbed...)
		if prepared.plan != nil && in.backend != plan.Unconfined {
			rec.Redacted = append(rec.Redacted, backend.Redacted(in.backend, prepared.plan)...)
			rec.Redacted = append(rec.Redacted, prepared.plan.Agent.Redacted...)
		}
		if prepared.leave != nil {
			defer prepared.leave()
		}
		if err := in.separateAgain(ctx, rec); err != nil {
			return err
		}
		return in.recordRun(ctx, c, prepared, rec, func() error {
			defer in.pnpm.enter(prepared)()
			return in.execute(ctx, c, prepared, denials, rec)
		})
	})
}

// recordRun tells the restore points of a command's start and end, and calls execute in between.
func (in *Instance) recordRun(
	ctx context.Context, c Command, prepared preparedCommand, rec *Recorder, execute func() error,
) error {
	logged := prepared.command.Args
	if c.Request.LoggedArgs != nil {
		logged = in.hideSecrets(c.Request.LoggedArgs)
	}
	if in.restore == nil {
		return execute()
	}
	in.restore.enter(ctx, logged, in.name != "", rec)
	var status *int
	err := execute()
	if err == nil {
		status = new(rec.ExitCode)
	}
	in.restore.leave(status, in.emptiness())
	return err
}

// emptiness returns nil unless the sandbox is named, and then a function that reports whether it has no process.
func (in *Instance) emptiness() func() bool {
	if shared, ok := in.sandbox.(backend.Shareable); ok && in.name != "" {
		return shared.Empty
	}
	return nil
}

// execute starts a prepared command, and waits for its end.
func (in *Instance) execute(
	ctx context.Context, c Command, prepared preparedCommand, denials *denialLog, rec *Recorder,
) error {
	var relays outputRelays
	defer relays.finish(rec)
	if in.name != "" && rec.LandlockABI > 0 {
		if err := relays.replace(&c.Streams, prepared.plan); err != nil {
			return err
		}
	}
	began := time.Now()
	defer in.watchServers(c, denials)()
	process, err := in.start(ctx, c, prepared)
	relays.closeEnds()
	if err != nil {
		return err
	}
	logrus.Debug("step: the command runs")
	if shared, ok := process.(backend.SharedProcess); ok && in.name != "" {
		defer shared.Release()
		in.journal.claim(denials, shared.Mark())
	}

	j := startJob(ctx, in.sandbox, process, prepared.timeout, in.name == "")
	if c.Asked != nil {
		c.Asked(in.questions())
	}
	if c.Started != nil {
		c.Started(j)
	}
	end := j.wait()
	logrus.Debug("step: the command has ended")
	if end.sandboxDied {
		// The backend's last status must be taken as such, before the guards ask it for another.
		in.closeSandbox()
	}
	if in.name == "" {
		in.single.ran = true
	}
	end.record(rec, prepared.timeout)
	in.reportInstalled(prepared.plan, began, rec)
	return nil
}

func (in *Instance) start(ctx context.Context, c Command, prepared preparedCommand) (backend.Process, error) {
	command := prepared.command
	command.Args = filecall.MarkClosed(command.Args, prepared.closes)
	command.Streams = c.Streams
	command.Extra = c.Extra
	command.Terminal = c.Request.Terminal
	command.Ignored = c.Request.IgnoredSignals
	command.Umask = *cmp.Or(c.Request.Umask, &startUmask)
	command.Only = in.name == ""
	if err := checkCommand(command); err != nil {
		return nil, err
	}
	if c.Starting != nil {
		c.Starting()
	}
	if ctx.Err() != nil {
		return nil, Interruption(ctx)
	}
	process, err := in.sandbox.Start(command)
	// An enclosing cordon's Landlock closes /dev/ptmx. The caller's terminal is then that
	// sandbox's own, and can be shared.
	if report.CodeOf(err) == report.CodeNoTerminal && command.Only && InSandbox() {
		command.Terminal = nil
		process, err = in.sandbox.Start(command)
	}
	if err != nil && prepared.plan != nil {
		return nil, in.explainStart(err, prepared.plan, command.Args[0])
	}
	return process, err
}

func checkCommand(c backend.Command) error {
	hasNUL := func(text string) bool { return strings.Contains(text, "\x00") }
	switch {
	case len(c.Args) == 0:
		return control.BadRequest("no command given: the request has no args")
	case slices.ContainsFunc(c.Args, hasNUL), slices.ContainsFunc(c.Env, hasNUL):
		return control.BadRequest("an argument or a variable holds a NUL byte, which none can")
	default:
		return CheckStreams(c.Streams)
	}
}

// explainStart adds the likely cause, and its remedy, to a failure to start program.
func (in *Instance) explainStart(err error, p *plan.Plan, program string) error {
	dirRule := p.Rules.At(p.Dir)
	switch code := report.CodeOf(err); {
	case code == report.CodeNotFound, code == report.CodeNotExecutable:
		return explainHidden(err, p, program)
	case in.name == "":
		return err
	case code == report.CodeNoDirectory && dirRule.Access == plan.Private:
		return fmt.Errorf("%w: the sandbox has a %s of its own; start elsewhere with -C", err, dirRule.Path)
	case code == report.CodeLimitReached && p.Limits.Pids+p.Limits.Memory > 0:
		return fmt.Errorf(
			"%w: the sandbox's processes have used up its --pids or --memory; `cordon down` ends them", err)
	default:
		return err
	}
}

// explainHidden says so if the host has the program, and the sandbox hides it.
func explainHidden(err error, p *plan.Plan, program string) error {
	if filepath.Base(program) != program {
		program = paths.Anchor(program, p.Dir)
	}
	path, lookErr := exec.LookPath(program)
	if lookErr != nil {
		return err
	}
	if path, lookErr = filepath.EvalSymlinks(path); lookErr != nil {
		return err
	}
	if rule := p.Rules.At(path); rule.Hides() {
		if !p.IsTooWide(filepath.Dir(path)) {
			path = filepath.Dir(path)
		}
		return fmt.Errorf("%w: the sandbox hides %s (%s); show it with --read %s", err, rule.Path, rule.Reason, path)
	}
	return err
}

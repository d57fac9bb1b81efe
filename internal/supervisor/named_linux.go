package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/choose"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// This file has what an Instance does only when it is named, and so runs many commands.

func (in *Instance) startGuards(inputs input.Input) error {
	if _, ok := in.sandbox.(backend.Shareable); !ok {
		return errors.New("this backend runs one command in each sandbox")
	}
	guards, err := newGuards(in.sandbox, in.backend, inputs, &in.plan)
	if err != nil {
		return err
	}
	in.guards = guards
	if in.restore != nil {
		guards.points, in.restore.holder.GitRuns = in.restore, gitRuns
	}
	in.prepare = in.prepareShared(inputs.Host.Dir, inputs.Options.Environ)
	in.onClose(func(rec *Recorder) { rec.Notice(guards.close()...) })
	return nil
}

// prepareShared returns the prepareFunc of a named sandbox. dir and environ are those that the
// sandbox was opened with, which a request may leave out.
func (in *Instance) prepareShared(dir string, environ []string) prepareFunc {
	var plans commandPlans
	return func(r control.Request, rec *Recorder) (preparedCommand, error) {
		if r.ShapesSandbox() {
			return preparedCommand{}, control.BadRequest(
				"a command in an open sandbox takes only a policy's env and timeout; the rest is fixed by open")
		}
		r.Dir = control.Join(dir, r.Dir)
		if r.Env == nil {
			r.Env = environ
		}
		entry, err := in.guards.enter(r.Dir)
		if err != nil {
			return preparedCommand{}, fmt.Errorf("the sandbox %s cannot take a command: %w", in.name, err)
		}
		for _, gap := range entry.gaps {
			rec.Unenforced = append(rec.Unenforced, gap)
			rec.Notice(notice.Unenforced(gap))
		}
		rec.Notice(entry.notices...)

		p, err := plans.get(entry, r)
		if err != nil {
			rec.recordStatus(in.guards.leave(entry))
			return preparedCommand{}, report.WithCode(report.CodeBadPolicy, err)
		}
		rec.Notice(p.Notices...)
		if in.backend == plan.Unconfined {
			rec.Notice(notice.Unconfined(choose.OptOutVariable))
		}
		return preparedCommand{
			plan:     p,
			command:  backend.Command{Args: r.Args, Env: in.environ(p), Dir: p.Dir},
			timeout:  cmp.Or(time.Duration(r.Policy.Limits.Timeout), p.Limits.Timeout),
			scrubbed: p.Scrubbed,
			leave: func() {
				explainOutsideWorkspace(p, rec)
				in.reportStrays(rec)
				if in.layer != nil && !in.layer.IsEmpty() {
					in.restore.inspect() // A draft changes nothing that the guards watch.
				}
				rec.recordStatus(in.guards.leave(entry))
				if in.restore != nil {
					in.restore.report(rec)
				}
			},
		}, nil
	}
}

// commandPlans makes each command's Plan, and remembers the last. Most commands of a sandbox have
// the same environment, and scrubbing that is a fifth of the supervisor's work for one.
type commandPlans struct{ last atomic.Pointer[commandPlan] }

// A commandPlan is the result of Plan.ForCommand, with the arguments that it came from.
type commandPlan struct {
	base, result *plan.Plan
	dir, realDir string
	environ      []string
	asked        policy.Env
}

func (c *commandPlans) get(e entry, r control.Request) (*plan.Plan, error) {
	if last := c.last.Load(); last != nil && last.base == e.plan && last.dir == r.Dir && last.realDir == e.dir &&
		slices.Equal(last.environ, r.Env) && reflect.DeepEqual(last.asked, r.Policy.Env) {
		return last.result, nil
	}
	p, err := e.plan.ForCommand(r.Dir, e.dir, r.Env, r.Policy.Env)
	if err != nil {
		return nil, err
	}
	c.last.Store(&commandPlan{base: e.plan, result: p, dir: r.Dir, realDir: e.dir, environ: r.Env, asked: r.Policy.Env})
	return p, nil
}

// explainOutsideWorkspace is for a command that went to another project's sandbox, which looks broken from there.
func explainOutsideWorkspace(p *plan.Plan, rec *Recorder) {
	failed := rec.Outcome == report.Exited && rec.ExitCode != 0
	if failed && !paths.Within(p.Dir, p.Workspace) && p.Rules.At(p.Dir).Access == plan.Read {
		rec.Notice(notice.OutsideWorkspace(p.Dir, p.Workspace))
	}
}

// Done is closed once a named sandbox can run no more commands, as when its first process is killed.
func (in *Instance) Done() <-chan struct{} { return in.guards.shared.Done() }

// ReleaseMemory gives back what a named sandbox and this process do not need while no command runs.
func (in *Instance) ReleaseMemory() {
	in.guards.shared.ReleaseMemory()
	if in.restore != nil {
		in.restore.releaseMemory()
	}
	role.ReleaseMemory()
}

// terminateAll gives every process of a named sandbox the grace period to clean up.
func (in *Instance) terminateAll() {
	drained := in.guards.shared.SignalAll(syscall.SIGTERM)
	in.guards.shared.SignalAll(sigCONT)
	select {
	case <-drained:
	case <-in.Done():
	case <-time.After(Grace):
	}
}

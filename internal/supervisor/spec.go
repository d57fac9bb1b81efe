package supervisor

import (
	"context"
	"os"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/specs"
)

// SpecRunner returns the Runner that runs the process of a sandbox's OCI spec, such as
// --print-spec prints, in place of the request's. The process gets each inherited file under
// the number that it has here. There is no Plan, and so no proxy, restore point or timeout.
func SpecRunner(spec *specs.Spec, inherited ...*os.File) Runner {
	return func(ctx context.Context, c Command, rec *Recorder) error {
		return runSpec(ctx, spec, nil, inherited, c, rec)
	}
}

// runSpec runs a spec's process. If the spec has a Plan's protections, p is that Plan.
func runSpec(
	ctx context.Context, spec *specs.Spec, p *plan.Plan, inherited []*os.File, c Command, rec *Recorder,
) error {
	rec.Backend = string(plan.Container)
	sandbox, err := container.OpenSpec(ctx, spec)
	if err != nil {
		return orInterruption(ctx, err)
	}
	process := spec.Process
	command := backend.Command{Args: process.Args, Env: process.Env, Dir: process.Cwd, Inherited: inherited}
	if spec.Cordon != nil {
		command.Filter = spec.Cordon.Filter
	}
	if process.User.Umask != nil {
		c.Request.Umask = new(int(*process.User.Umask))
	}

	in := &Instance{backend: plan.Container}
	in.setSandbox(sandbox)
	in.prepare = func(control.Request, *Recorder) (preparedCommand, error) {
		return preparedCommand{command: command}, nil
	}
	if spec.Cordon != nil && spec.Cordon.State != nil {
		in.keepHomes(state.Dir(spec.Cordon.State.Dir), spec.Cordon.State.Workspace)
	}
	in.onClose(in.recordLastStatus)
	if p != nil {
		in.plan.Store(p)
		if err := p.State.MarkWritable(p.Watch.Roots...); err != nil {
			in.Close(rec)
			return err
		}
		in.beginRestorePoint(ctx, p, process.Args, rec)
		in.awaitRestorePoint(rec)
	}
	in.recordGaps(nil, nil, false, rec)
	return in.runAndClose(ctx, c, rec)
}

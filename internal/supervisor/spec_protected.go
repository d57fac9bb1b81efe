package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/specs"
)

// ProtectedSpecRunner is SpecRunner for a spec that another tool's command line was translated to.
// The Runner adds cordon's protections to the spec, as plan.Options.KeepProtections lists them.
func ProtectedSpecRunner(spec *specs.Spec, inherited ...*os.File) Runner {
	return func(ctx context.Context, c Command, rec *Recorder) error {
		p, err := resolveProtections(spec, rec)
		if err != nil {
			return err
		}
		container.Protect(spec, p)
		spec.Process.Env = env.Set(slices.Clone(p.Env), "PWD", spec.Process.Cwd)
		return runSpec(ctx, spec, p, inherited, c, rec)
	}
}

// resolveProtections returns the Plan of a sandbox that can write what the spec's can.
func resolveProtections(spec *specs.Spec, rec *Recorder) (*plan.Plan, error) {
	writable := slices.DeleteFunc(container.WritableSources(spec), func(source string) bool {
		_, isKernels := plan.KernelDir(source)
		return isKernels
	})
	inputs, err := input.New(control.Request{
		Policy:          policy.Policy{Preset: policy.PresetPlain, Files: policy.Files{WriteIfExists: writable}},
		NoUserPolicy:    true,
		KeepProtections: true,
		Dir:             hostDirOrRoot(spec.Process.Cwd),
		Env:             spec.Process.Env,
	})
	if err != nil {
		return nil, err
	}
	// For an older kernel the Plan would count on a private /run, and leave the stores in it undenied.
	inputs.Host.LandlockABI = landlock.ABIUnixPaths
	return new(Instance).resolvePlan(inputs, rec)
}

// hostDirOrRoot returns the real path of dir, or the root if only the sandbox has such a directory.
func hostDirOrRoot(dir string) string {
	resolved, err := filepath.EvalSymlinks(dir + "/.")
	if err != nil {
		return "/"
	}
	return resolved
}

package supervisor

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/mediate/files"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// mountless is a Sandbox in which the mediator stands in for mounts.
type mountless interface{ Landlock() *files.Landlock }

// mediateFiles returns the handler that performs the command's calls on files, if any are trapped for that.
func (in *Instance) mediateFiles(traps seccomp.Traps) ([]notify.Handler, error) {
	if !traps.Writes {
		return nil, nil
	}
	sandbox := files.Sandbox{
		Plan: in.plan.Load, Layer: in.layer, Repository: in.repositoryOf, Release: in.release, Umask: uint32(Umask()),
		ClaimDir: in.newDirs.claim,
	}
	if mounter, ok := in.sandbox.(backend.Mounter); ok {
		sandbox.Show = mounter.Show
		if in.name != "" {
			// It fails only once the sandbox has ended.
			in.layer.Hide = func(path, file string) { _ = mounter.Hide(path, file) }
		}
	}
	if without, ok := in.sandbox.(mountless); ok {
		sandbox.Landlock = without.Landlock()
	}
	handler, err := files.Handler(sandbox)
	return []notify.Handler{handler}, err
}

func (in *Instance) repositoryOf(config string) gitconfig.Repository {
	p := in.plan.Load()
	isWritable := func(path string) bool { return p.Rules.At(path).Access == plan.Write || p.Rules.InWritable(path) }
	repository := changes.OwnerOfConfig(config, p.State, isWritable)
	if text, _, err := in.layer.Config(config); err == nil {
		repository.Former = p.State.Store(p.Workspace).RememberRemotes(config, gitconfig.RemoteDigests(text))
	}
	return repository
}

// release ends the guards at and beneath a path that the command has removed.
func (in *Instance) release(path string) error {
	if err := in.layer.Release(path); err != nil {
		return err
	}
	var before, after *plan.Plan
	for swapped := false; !swapped; swapped = in.plan.CompareAndSwap(before, after) {
		before = in.plan.Load()
		after = before.Without(path)
	}
	mounter, ok := in.sandbox.(backend.Mounter)
	if !ok {
		return nil
	}
	isKept := func(path string) bool {
		return after.Rules.At(path).Path == path || slices.Contains(after.Watch.SetAside, path)
	}
	guarded := slices.Clone(before.Watch.SetAside)
	for _, rule := range before.Restrictions() {
		guarded = append(guarded, rule.Path)
	}
	return mounter.Forget(slices.DeleteFunc(guarded, isKept))
}

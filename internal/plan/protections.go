package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/policy"
)

// The protections are the defaults that only take away: denied credentials and state, redacted settings,
// a scrubbed environment, and the guards. The plain preset has them only under Options.KeepProtections.

func (r *resolver) protects() bool { return !r.isPlain() || r.options.KeepProtections }

// withScrubbing returns the Policy that decides the command's environment.
func withScrubbing(p policy.Policy, options Options) policy.Policy {
	if p.Preset == policy.PresetPlain && options.KeepProtections {
		p.Preset = policy.PresetWorkspace
	}
	return p
}

// addKeptDenials denies cordon's state and the credential stores, if the plain preset keeps them denied.
func (r *resolver) addKeptDenials() error {
	if !r.options.KeepProtections {
		return nil
	}
	grantsDir := func(rule Rule) bool { return rule.Access == Write && rule.IsDir }
	if !slices.ContainsFunc(r.rules.sorted(), grantsDir) {
		r.plan.State = "" // Such a run has nothing to record, so it must not make the directory.
	}
	if r.plan.State == "" {
		r.denyUnusedStateDirs()
	}
	err := r.denyStateDir()
	if err != nil {
		return err
	}
	r.denyCredentials()
	return nil
}

// denyUnusedStateDirs hides the state that other runs keep, for a run that keeps none.
func (r *resolver) denyUnusedStateDirs() {
	const reason = "cordon's state"
	for _, dir := range r.host.AllPaths(defaults.StateDir, r.homes) {
		r.denyStore(dir, reason)
	}
	r.denyIfCreated(defaults.Store{Path: r.host.Path(defaults.StateDir), Reason: reason, DenyIfCreated: true})
}

// addWorkspaceAsRoot has a writable workspace searched for repositories although no rule names it.
// It may lie deeper in the directory that was granted than a search from there goes.
func (r *resolver) addWorkspaceAsRoot() {
	watch := &r.plan.Watch
	path := r.workspace.Path
	if r.rules.at(path).Access == Write && isGrantable(path) && !slices.Contains(watch.Roots, path) {
		watch.Roots = append(watch.Roots, path)
	}
}

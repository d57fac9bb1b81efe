// Package input turns a Request into all that a Plan is resolved from: its Policy laid
// over the user's own, the facts about this host, and its other options.
package input

import (
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// An Input holds the arguments of plan.Resolve.
type Input struct {
	Policy  policy.Policy
	Host    hostfs.Host
	Options plan.Options
}

// New gathers the Input for a request.
func New(r control.Request) (Input, error) {
	dir, err := control.Absolute(r.Dir)
	if err != nil {
		return Input{}, err
	}
	in := Input{Policy: r.Policy, Host: hostfs.Current(dir), Options: plan.Options{
		Environ:      r.Env,
		TypedDenials: r.TypedDenials,
		ReadOnly:     r.ReadOnly,
		RunsCordon:   len(r.Args) > 1 && (r.Args[1] == role.Patch || r.Args[1] == role.File),
		WholeAgent:   r.WholeAgent,
		Named:        r.Name != "",

		KeepProtections: r.KeepProtections,
	}}
	if r.Env == nil {
		in.Options.Environ = env.Exact()
	}
	for _, file := range r.PolicyFiles {
		in.Options.PolicyFiles = append(in.Options.PolicyFiles, control.Join(dir, file))
	}
	var own policy.Policy
	if !r.NoUserPolicy {
		if own, err = userPolicy(r.Policy, in.Host, in.Options); err != nil {
			return Input{}, report.WithCode(report.CodeBadPolicy, err)
		}
	}
	in.Policy = own.Merge(r.Policy)
	in.Options.Denials = r.Denials || policy.On(in.Policy.Denials)
	if r.Unconfined {
		// Nothing can be enforced, watched or held back without a sandbox.
		in.Policy.BestEffort = new(true)
		in.Policy.Files.Review = nil
		in.Options.Denials = false
	}
	return in, nil
}

// Resolve works out the Plan.
func (in Input) Resolve() (*plan.Plan, error) {
	p, err := plan.Resolve(in.Policy, in.Host, in.Options)
	return p, report.WithCode(report.CodeBadPolicy, err)
}

// IsQuiet reports whether a request's Policy, with the user's own, asks for no notices.
func IsQuiet(r control.Request) bool {
	in, err := New(r)
	return err == nil && policy.On(in.Policy.Quiet)
}

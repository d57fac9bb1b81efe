// Package inspect answers questions about the sandbox that a Request would get, and runs no command.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/choose"
	"github.com/cordon-sandbox/cordon/internal/inspect/doctor"
	"github.com/cordon-sandbox/cordon/internal/inspect/explain"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/report"
)

func resolve(r control.Request) (input.Input, *plan.Plan, error) {
	in, err := input.New(r)
	if err != nil {
		return in, nil, err
	}
	in.Options.Vault = &plan.Vault{}
	p, err := in.Resolve()
	return in, p, err
}

// Describe returns what the backend would be given for r, and notices about what that leaves out.
func Describe(ctx context.Context, r control.Request) ([]byte, []report.Notice, error) {
	in, p, err := resolve(r)
	if err != nil {
		return nil, nil, err
	}
	if len(p.Reviewed) > 0 {
		return nil, nil, errors.New(
			"--print-spec cannot describe --review, whose layers are made for one run; drop one of the two")
	}
	b, _ := choose.ByName(in.Policy.Backend).Predict(ctx, p) // The description may be meant for another host.
	if _, err := backend.Check(b.Name(), p); err != nil {
		return nil, nil, err
	}
	var notices []report.Notice
	if p.Limits.Timeout != 0 {
		notices = append(notices, notice.NotPrinted("the timeout is"))
	}
	if !p.Routes.IsZero() {
		notices = append(notices, notice.NotPrinted("the proxy and the ports are"))
	}
	description, err := b.Describe(p, in.Options.Vault.Secrets.All().HideAll(p.Command(r.Args)))
	return description, notices, err
}

// Explain returns r's Plan in a form to be shown. Each of r.Args is a path to ask about.
func Explain(ctx context.Context, r control.Request) (*explain.Explanation, error) {
	in, p, err := resolve(r)
	if err != nil {
		return nil, err
	}
	b, unusable := choose.ByName(in.Policy.Backend).Predict(ctx, p)
	gaps, err := backend.Check(b.Name(), p)
	if err != nil {
		return nil, err
	}
	e := explain.New(p, b.Name(), gaps)
	if _, err := os.Stat(in.Host.UserPolicyFile()); err == nil && !r.NoUserPolicy {
		e.PolicyFiles = []string{in.Host.UserPolicyFile()}
	}
	e.PolicyFiles = append(e.PolicyFiles, in.Options.PolicyFiles...)
	if unusable != nil {
		e.Notices = append(e.Notices, unusable.Error())
	}
	for _, path := range r.Args {
		realPath, err := in.Host.RealPath(path, in.Host.Dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		e.Ask(path, realPath)
	}
	return e, nil
}

// Resolve says what r's policy comes to, for a program. Each of r.Args is a path to ask about.
func Resolve(r control.Request) (control.Resolution, error) {
	in, p, err := resolve(r)
	if err != nil {
		return control.Resolution{}, err
	}
	resolution := control.Resolution{
		Workspace: control.Text(p.Workspace),
		Policy:    in.Policy,
		Paths:     []control.ResolvedPath{},
	}
	for _, path := range r.Args {
		resolution.Paths = append(resolution.Paths, resolvePath(in, p, path))
	}
	return resolution, nil
}

// resolvePath grants nothing at a path that cannot be resolved.
func resolvePath(in input.Input, p *plan.Plan, path string) control.ResolvedPath {
	realPath, err := in.Host.RealPath(path, in.Host.Dir)
	rule := p.Rules.At(cmp.Or(realPath, in.Host.Dir))
	isGuard := rule.Origin == plan.Default && rule.Access == plan.Read && p.Rules.InWritable(rule.Path)
	return control.ResolvedPath{
		Real:       control.Text(cmp.Or(realPath, path)),
		Visible:    err == nil && (!rule.Hides() || rule.HasText() && len(rule.Secrets) == 0),
		Closed:     err == nil && rule.Closes(),
		Writable:   err == nil && rule.Access == plan.Write,
		Private:    err == nil && rule.Access == plan.Private,
		Guarded:    isGuard || in.Host.RunsOnHost(realPath, in.Options.PolicyFiles),
		Restricted: rule.Origin == plan.User && rule.Access != plan.Write,
	}
}

// OptOutAdvice tells a user whose host has no backend how to run commands all the same.
const OptOutAdvice = choose.OptOutAdvice

// Doctor tries each backend of this system.
func Doctor(ctx context.Context) *doctor.Findings { return doctor.Examine(ctx, choose.Automatic()) }

package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/internal/inspect/explain"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// Describe returns what the backend would be given for r, and runs nothing.
func Describe(ctx context.Context, r Request) (*plan.Plan, []byte, error) {
	j, err := newJob(r)
	if err != nil {
		return nil, nil, err
	}
	p, err := plan.Resolve(j.policy, j.host, j.options)
	if err != nil {
		return nil, nil, err
	}
	if len(p.Reviewed) > 0 {
		return nil, nil, errors.New("--print-spec cannot describe --review, whose layers are made for one run; drop one of the two")
	}
	b, _ := j.likely(ctx, p) // the description may be for another host
	if _, err := backend.Check(b.Name(), p); err != nil {
		return nil, nil, err
	}
	description, err := b.Describe(p, r.Args)
	return p, description, err
}

// Explain returns the Plan for r in a form to be shown, and runs nothing. Each
// of r.Args is a path to ask about.
func Explain(ctx context.Context, r Request) (*explain.Explanation, error) {
	j, err := newJob(r)
	if err != nil {
		return nil, err
	}
	p, err := plan.Resolve(j.policy, j.host, j.options)
	if err != nil {
		return nil, err
	}
	b, unusable := j.likely(ctx, p)
	gaps, err := backend.Check(b.Name(), p)
	if err != nil {
		return nil, err
	}
	e := explain.New(p, b.Name(), gaps)
	if _, err := os.Stat(j.host.UserPolicyFile()); err == nil && !r.Whole {
		e.PolicyFiles = []string{j.host.UserPolicyFile()}
	}
	e.PolicyFiles = append(e.PolicyFiles, r.PolicyFiles...)
	if unusable != nil {
		e.Notices = append(e.Notices, unusable.Error())
	}
	for _, path := range r.Args {
		resolved, err := j.host.RealPath(path, r.Dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		e.Ask(path, resolved)
	}
	return e, nil
}

// Resolve says what r's policy comes to, and runs nothing. Each of r.Args is a path to ask about.
func Resolve(r Request) (*embed.Resolution, error) {
	j, err := newJob(r)
	if err != nil {
		return nil, err
	}
	p, err := plan.Resolve(j.policy, j.host, j.options)
	if err != nil {
		return nil, err
	}
	resolution := &embed.Resolution{Workspace: rawtext.String(p.Workspace), Policy: j.policy}
	for _, path := range r.Args {
		// What cannot be resolved is as good as denied.
		resolved, err := j.host.RealPath(path, r.Dir)
		rule := p.Rules.At(cmp.Or(resolved, r.Dir))
		resolution.Paths = append(resolution.Paths, embed.Path{
			Real: rawtext.String(cmp.Or(resolved, path)), Visible: err == nil && !rule.Hides(), Writable: err == nil && rule.Access == plan.Write,
			Private: err == nil && rule.Access == plan.Private, Restricted: rule.Origin == plan.User && rule.Access != plan.Write,
			Guarded: j.host.RunsOnHost(resolved, r.PolicyFiles) || rule.Origin == plan.Default && rule.Access == plan.Read && p.Rules.InWritable(rule.Path),
		})
	}
	return resolution, nil
}

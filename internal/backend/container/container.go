// Package container is the Linux backend with namespaces. It turns a Plan into
// an OCI spec, and has a keeper run that.
package container

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// Backend implements backend.Backend.
type Backend struct{}

// Name implements backend.Backend.
func (Backend) Name() plan.Backend { return plan.Container }

// Describe returns the OCI spec.
func (Backend) Describe(p *plan.Plan, args []string) ([]byte, error) {
	spec, err := NewSpec(p, args)
	if err != nil {
		return nil, err
	}
	compact, err := spec.Encode()
	if err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, compact, "", "  ")
	return indented.Bytes(), err
}

// Up implements backend.Backend. Where parts of the host's /proc or /sys are
// masked, the kernel refuses a fresh one, and the host's own takes its place.
func (Backend) Up(ctx context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	var p *plan.Plan
	var borrowed []string
	for {
		box, skipped, err := up(ctx, func() (spec *specs.Spec, err error) {
			if p, err = resolve(); err != nil {
				return nil, err
			}
			if spec, err = NewSpec(p, nil); err != nil {
				return nil, err
			}
			for _, dir := range borrowed {
				spec.Borrow(dir)
			}
			return spec, nil
		}, func() bool { return p.Denials })
		more := maskedFolders[private.CauseOf(err)]
		switch {
		case len(more) > len(borrowed):
			borrowed = more
		case err != nil:
			return nil, withRemedy(err)
		default:
			return withPlan(box, p, skipped, slices.Contains(borrowed, "/proc")), nil
		}
	}
}

// maskedFolders says what to borrow after each refusal. Who masks /proc masks /sys too.
var maskedFolders = map[private.Cause][]string{private.CauseSys: {"/sys"}, private.CauseProc: {"/proc", "/sys"}}

// planned is a sandbox that was made from a Plan.
type planned struct {
	backend.Sandbox
	built backend.Built
}

func (s planned) Built() backend.Built { return s.built }

// withPlan adds what only the Plan can tell. skipped lists the default caches that could not be overlaid.
func withPlan(box backend.Sandbox, p *plan.Plan, skipped []string, hostProc bool) planned {
	built := box.Built()
	built.Environ = func(p *plan.Plan) []string { return p.Environ(plan.Container, skipped...) }
	built.Access = func(p *plan.Plan, path string) plan.Access {
		if rule := p.Rules.At(path); !slices.Contains(skipped, rule.Path) {
			return rule.Access
		}
		return p.Rules.At(filepath.Dir(p.Rules.At(path).Path)).Access
	}
	built.Unguarded = func(*plan.Plan) []string { return nil }
	built.Gaps = append(built.Gaps, backend.SkippedCaches(p, skipped)...)
	if hostProc {
		built.Gaps = append(built.Gaps, backend.Gap{
			Title: backend.RowOf(plan.FeatureProcesses).Title,
			Why:   "parts of /proc are masked, so it is the host's own, with the host's processes and their numbers; " + unmaskRemedy,
		})
	}
	return planned{box, built}
}

// UpSpec builds the sandbox that a spec describes, and starts no command. It asks
// for the spec while the keeper is starting.
func UpSpec(ctx context.Context, getSpec func() (*specs.Spec, error)) (backend.Sandbox, error) {
	box, _, err := up(ctx, getSpec, func() bool { return false })
	return box, withRemedy(err)
}

// Package container is the Linux backend with namespaces. It turns a Plan into
// an OCI spec, and has a keeper run that.
package container

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// Backend implements backend.Backend.
type Backend struct{}

// Name implements backend.Backend.
func (Backend) Name() plan.Backend { return plan.Container }

// Describe returns the OCI spec.
func (Backend) Describe(p *plan.Plan, args []string) ([]byte, error) {
	spec, err := specs.FromPlan(p, args)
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

// Up implements backend.Backend.
func (Backend) Up(ctx context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	return UpSpec(ctx, func() (*specs.Spec, error) {
		p, err := resolve()
		if err != nil {
			return nil, err
		}
		return specs.FromPlan(p, nil)
	})
}

// Package container is the Linux backend with namespaces. It turns a Plan into an OCI spec,
// and has the keeper process run that.
package container

import (
	"bytes"
	"encoding/json"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// Backend implements backend.Backend.
type Backend struct {
	// Outline, if set, lets the container's first process start while the Plan is being resolved.
	Outline *plan.Plan
}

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

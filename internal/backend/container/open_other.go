//go:build !linux || !cgo

package container

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// Open fails, since this build has no libcontainer.
func (Backend) Open(context.Context, func() (*plan.Plan, error)) (backend.Sandbox, error) {
	return nil, backend.NeedsLinux(plan.Container)
}

// OpenSpec fails, since this build has no libcontainer.
func OpenSpec(context.Context, *specs.Spec) (backend.Sandbox, error) {
	return nil, backend.NeedsLinux(plan.Container)
}

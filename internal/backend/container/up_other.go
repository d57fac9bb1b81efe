//go:build !linux || !cgo

package container

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// up fails: this build has no libcontainer.
func up(context.Context, func() (*specs.Spec, error), func() bool) (box backend.Sandbox, skipped []string, err error) {
	return nil, nil, backend.NeedsLinux(plan.Container)
}

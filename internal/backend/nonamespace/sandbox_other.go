//go:build !linux || !cgo

package nonamespace

import (
	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

func (Backend) open(func() (*plan.Plan, error)) (backend.Sandbox, error) {
	return nil, backend.NeedsLinux(plan.Landlock)
}

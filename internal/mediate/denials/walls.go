package denials

import "github.com/cordon-sandbox/cordon/internal/plan"

// Walls describes the sandbox that is watched.
type Walls struct {
	// Plan returns the one in force.
	Plan func() *plan.Plan
	// Access is that of backend.Built.
	Access func(p *plan.Plan, path string) plan.Access
	// Mounted says that it has mounts and a network of its own, and not just Landlock.
	Mounted bool
	// Marked says that it has several commands, which are told apart by their marks.
	Marked bool
}

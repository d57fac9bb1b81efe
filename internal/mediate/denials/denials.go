package denials

import (
	"net/netip"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// A Recorder takes what the handlers find. Its methods are called from the listener's goroutine, and must not block.
type Recorder interface {
	// Denied records one refused operation. mark is the soft RLIMIT_LOCKS of the process, which tells
	// the commands of a named sandbox apart. It is zero in any other sandbox.
	Denied(mark uint64, denial report.Denial)
	// Retract takes back a denial that has turned out not to matter.
	Retract(mark uint64, op report.Op, target string)
	// Connected records that a command has connected to a port of its own loopback.
	Connected(port uint16)
	// SetUnavailable records why denials cannot be seen, or with nil that they can be again.
	SetUnavailable(why error)
}

// Sandbox describes the sandbox that is watched.
type Sandbox struct {
	// Plan returns the Plan that is in force.
	Plan func() *plan.Plan
	// Access says what a command can really do at a path, which may differ from the Plan's rule.
	Access func(p *plan.Plan, path string) plan.Access
	// HasNamespaces says that it has mounts and a network of its own, and not just Landlock.
	HasNamespaces bool
	// Listens, if set, knows the sandbox's servers in place of /proc.
	Listens func(netip.AddrPort) bool
	// Serves reports whether the supervisor stands in for an address.
	Serves func(netip.AddrPort) bool
	// Target, which may be nil, returns what a connection to an address is meant for, and whether a rule denies that.
	Target func(netip.AddrPort) (target hostrule.Target, denied bool)
	// Named says that it has several commands, which are told apart by their marks.
	Named bool
}

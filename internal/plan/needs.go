package plan

import "path/filepath"

// A Wall is one kind of thing that a backend may be able to enforce.
type Wall int

// The walls.
const (
	WallWrites Wall = iota
	WallNetwork
	WallHostSockets
	WallAbstractSockets
	WallLandlock
	// WallHoles is a path that is stricter than the writable folder around it.
	WallHoles
	// WallOverlays is a path whose writes do not reach the host.
	WallOverlays
)

// A Need is a wall that a Plan relies on.
type Need struct {
	Wall   Wall
	Origin Origin
	// Core marks what a sandbox is nothing without, whoever asked for it.
	Core bool
	// What names the wall, or the rule behind it, to a person.
	What string
}

// Needs lists the walls that p relies on.
func (p *Plan) Needs() []Need {
	needs := []Need{
		{Wall: WallWrites, Core: true, What: "confining writes"},
		{Wall: WallHostSockets, Core: true, What: "closing the host's sockets"},
		{Wall: WallLandlock, What: "Landlock, the second wall"},
	}
	for _, rule := range p.Rules.Boundaries() {
		need := Need{Origin: rule.Origin, What: rule.Path + " (" + rule.Reason + ")"}
		switch {
		case rule.Access == Cow || rule.Access == Cache:
			need.Wall = WallOverlays
		case !rule.Access.Writable() && p.Rules.At(filepath.Dir(rule.Path)).Access == Write:
			need.Wall = WallHoles
		default:
			continue
		}
		needs = append(needs, need)
	}
	if p.HostNetwork {
		return append(needs, Need{Wall: WallAbstractSockets, What: "closing abstract sockets under --net host"})
	}
	return append(needs, Need{Wall: WallNetwork, Core: true, What: "closing the network"})
}

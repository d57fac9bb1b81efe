package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A Wall is one kind of thing that a backend may be able to enforce or provide.
// Package backend describes each.
type Wall int

// The walls.
const (
	WallWrites Wall = iota
	WallNetwork
	WallHostSockets
	WallLateSockets
	WallAbstractSockets
	WallLandlock
	// WallHidden is an unreadable path outside the writable directories.
	WallHidden
	// WallHoles is a path that is stricter than the writable directory around it.
	WallHoles
	// WallOverlays is a path whose writes do not reach the host.
	WallOverlays
	WallRedaction
	WallNames
	WallModes
	WallProcesses
	WallSignals
	WallLoopback
	WallRoutes
	WallOwnSockets
	WallOwnDevices
	WallRenames
	WallLimits
	WallStandIn
	WallReview
	WallTmpSize
	// WallOneWay is a port that leads out of a sandbox, and lets nothing in.
	WallOneWay
	// WallPins keeps a hole from being moved with a directory above it.
	WallPins
	// WallCount is no wall.
	WallCount
)

// Weight says what follows if a wall is lacking.
type Weight int

// The weights.
const (
	// Extra is announced, and the command runs.
	Extra Weight = iota
	// Asked stops the run, unless that is with best effort.
	Asked
	// Core is what a sandbox is nothing without.
	Core
)

// A Need is a wall that a Plan relies on.
type Need struct {
	Wall   Wall
	Weight Weight
	// Path and Reason name the rule behind it, or Reason alone a flag.
	Path, Reason string
}

// Needs lists the walls that p relies on.
func (p *Plan) Needs() []Need {
	needs := append([]Need{{Wall: WallWrites, Weight: Core}, {Wall: WallHostSockets, Weight: Core}}, p.Demands...)
	extras := []Wall{WallLandlock, WallNames, WallModes, WallProcesses, WallSignals, WallOwnSockets, WallOwnDevices, WallRenames}
	if p.HostNetwork {
		extras = append(extras, WallAbstractSockets)
	} else {
		needs, extras = append(needs, Need{Wall: WallNetwork, Weight: Core}), append(extras, WallLoopback)
	}
	if p.StandsIn() {
		extras = append(extras, WallStandIn)
	}
	for _, rule := range p.Rules {
		if wall, needed := p.wallFor(rule); needed {
			need := Need{Wall: wall, Path: rule.Path, Reason: rule.Reason}
			if rule.Origin == User || rule.Vital && wall == WallHoles {
				need.Weight = Asked
			}
			needs = append(needs, need)
		}
	}
	for _, limit := range []struct {
		flag  string
		isSet bool
	}{{"--memory", p.Limits.Memory > 0}, {"--pids", p.Limits.Pids > 0}, {"--cpus", p.Limits.CPUs > 0}} {
		if limit.isSet {
			needs = append(needs, Need{Wall: WallLimits, Weight: Asked, Reason: limit.flag})
		}
	}
	if p.Limits.TmpSize > 0 {
		needs = append(needs, Need{Wall: WallTmpSize, Weight: Asked, Reason: "--tmp-size"})
	}
	if len(p.Routes.Hosts.Allow) > 0 || len(p.Routes.Forward) > 0 || len(p.Routes.Publish) > 0 {
		needs = append(needs, Need{Wall: WallOneWay, Weight: Asked})
	}
	needs = append(needs, p.pinNeeds()...)
	for _, wall := range extras {
		needs = append(needs, Need{Wall: wall})
	}
	return needs
}

func (p *Plan) pinNeeds() (needs []Need) {
	if len(p.Pins) == 0 {
		return nil
	}
	for _, rule := range p.Rules {
		if _, pinned := slices.BinarySearch(p.Pins, paths.Parent(rule.Path)); pinned && rule.Origin == User && rule.Access <= Read {
			needs = append(needs, Need{Wall: WallPins, Weight: Asked, Path: rule.Path, Reason: rule.Reason})
		}
	}
	return append(needs, Need{Wall: WallPins})
}

func (p *Plan) wallFor(rule Rule) (wall Wall, needed bool) {
	switch {
	case rule.Socket:
		return WallOwnSockets, true
	case rule.Access == Write, rule.Device, rule.HostSocket, rule.Kept:
		return 0, false
	case rule.Origin == User && (rule.Access == Cow || rule.Access == Cache):
		return WallOverlays, true
	case p.Rules.InWritable(rule.Path):
		// A default cache is moved by its variable instead.
		return WallHoles, rule.Access != Cache
	case rule.Text != nil:
		return WallRedaction, rule.Vital && !rule.Copied
	default:
		return WallHidden, rule.Access == Deny || rule.Origin == User && rule.Access == Read
	}
}

// StandsIn reports whether root is to work in another user's files.
func (p *Plan) StandsIn() bool { return slices.ContainsFunc(p.Rules, Rule.standsIn) }

func (r Rule) standsIn() bool { return r.ActAs != Owner{} }

package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A Feature is one kind of thing that a backend may be able to enforce or provide.
// Package backend describes each.
type Feature int

// The walls.
const (
	FeatureWrites Feature = iota
	FeatureNetwork
	FeatureHostSockets
	FeatureLateSockets
	FeatureAbstractSockets
	FeatureLandlock
	// FeatureHidden is an unreadable path outside the writable directories.
	FeatureHidden
	// FeatureHoles is a path that is stricter than the writable directory around it.
	FeatureHoles
	// FeatureOverlays is a path whose writes do not reach the host.
	FeatureOverlays
	FeatureRedaction
	FeatureNames
	FeatureModes
	FeatureProcesses
	FeatureSignals
	FeatureLoopback
	FeatureRoutes
	FeatureOwnSockets
	FeatureOwnDevices
	FeatureRenames
	FeatureLimits
	FeatureStandIn
	FeatureReview
	FeatureTmpSize
	// FeatureOneWay is a port that leads out of a sandbox, and lets nothing in.
	FeatureOneWay
	// FeaturePins keeps a hole from being moved with a directory above it.
	FeaturePins
	// FeatureCount is no wall.
	FeatureCount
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
	Feature Feature
	Weight  Weight
	// Path and Reason name the rule behind it, or Reason alone a flag.
	Path, Reason string
}

// Needs lists the walls that p relies on.
func (p *Plan) Needs() []Need {
	needs := append([]Need{{Feature: FeatureWrites, Weight: Core}, {Feature: FeatureHostSockets, Weight: Core}}, p.Demands...)
	extras := []Feature{FeatureLandlock, FeatureNames, FeatureModes, FeatureProcesses, FeatureSignals, FeatureOwnSockets, FeatureOwnDevices, FeatureRenames}
	if p.HostNetwork {
		extras = append(extras, FeatureAbstractSockets)
	} else {
		needs, extras = append(needs, Need{Feature: FeatureNetwork, Weight: Core}), append(extras, FeatureLoopback)
	}
	if p.StandsIn() {
		extras = append(extras, FeatureStandIn)
	}
	for _, rule := range p.Rules {
		if wall, needed := p.featureFor(rule); needed {
			need := Need{Feature: wall, Path: rule.Path, Reason: rule.Reason}
			if rule.Origin == User || rule.Vital && wall == FeatureHoles {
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
			needs = append(needs, Need{Feature: FeatureLimits, Weight: Asked, Reason: limit.flag})
		}
	}
	if p.Limits.TmpSize > 0 {
		needs = append(needs, Need{Feature: FeatureTmpSize, Weight: Asked, Reason: "--tmp-size"})
	}
	if len(p.Routes.Hosts.Allow) > 0 || len(p.Routes.Forward) > 0 || len(p.Routes.Publish) > 0 {
		needs = append(needs, Need{Feature: FeatureOneWay, Weight: Asked})
	}
	needs = append(needs, p.pinNeeds()...)
	for _, wall := range extras {
		needs = append(needs, Need{Feature: wall})
	}
	return needs
}

func (p *Plan) pinNeeds() (needs []Need) {
	if len(p.Pins) == 0 {
		return nil
	}
	for _, rule := range p.Rules {
		if _, pinned := slices.BinarySearch(p.Pins, paths.Parent(rule.Path)); pinned && rule.Origin == User && rule.Access <= Read {
			needs = append(needs, Need{Feature: FeaturePins, Weight: Asked, Path: rule.Path, Reason: rule.Reason})
		}
	}
	return append(needs, Need{Feature: FeaturePins})
}

func (p *Plan) featureFor(rule Rule) (wall Feature, needed bool) {
	switch {
	case rule.Socket:
		return FeatureOwnSockets, true
	case rule.Access == Write, rule.Device, rule.HostSocket, rule.Kept:
		return 0, false
	case rule.Origin == User && (rule.Access == Cow || rule.Access == Cache):
		return FeatureOverlays, true
	case p.Rules.InWritable(rule.Path):
		// A default cache is moved by its variable instead.
		return FeatureHoles, rule.Access != Cache
	case rule.Text != nil:
		return FeatureRedaction, rule.Vital && !rule.Copied
	default:
		return FeatureHidden, rule.Access == Deny || rule.Origin == User && rule.Access == Read
	}
}

// StandsIn reports whether root is to work in another user's files.
func (p *Plan) StandsIn() bool { return slices.ContainsFunc(p.Rules, Rule.standsIn) }

func (r Rule) standsIn() bool { return r.ActAs != Owner{} }

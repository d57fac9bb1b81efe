package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A Feature is one thing that a backend may be able to enforce or provide.
// Each has a row in the table of package backend, which says who provides it.
type Feature int

// The features.
const (
	FeatureWrites Feature = iota
	FeatureNetwork
	FeatureHostSockets
	// FeatureLateSockets closes the host's sockets that are bound during the run.
	FeatureLateSockets
	FeatureAbstractSockets
	FeatureLandlock
	// FeatureHidden is an unreadable path outside the writable directories.
	FeatureHidden
	// FeatureGuards is a path that is stricter than the writable directory around it.
	FeatureGuards
	// FeatureOverlays is a path whose writes do not reach the host.
	FeatureOverlays
	FeatureRedaction
	// FeatureNames keeps a hidden directory from being listed.
	FeatureNames
	// FeatureModes protects the modes and times of the files that are not writable.
	FeatureModes
	FeatureProcesses
	FeatureSignals
	FeatureLoopback
	FeatureRoutes
	// FeatureOwnSockets lets the command use its own Unix sockets, and those that are allowed.
	FeatureOwnSockets
	// FeatureOwnDevices is a private /tmp, /dev and IPC.
	FeatureOwnDevices
	FeatureRenames
	FeatureLimits
	// FeatureActAsOwner lets root work in another user's files without keeping its capabilities.
	FeatureActAsOwner
	FeatureReview
	FeatureTmpSize
	// FeatureOneWay is a port that leads out of a sandbox, and lets nothing in.
	FeatureOneWay
	// FeaturePins keeps a restricted path from being renamed along with a directory above it.
	FeaturePins
	// FeatureStandIns shows a project's files with stand-ins for their keys.
	FeatureStandIns
	// FeatureOwnHome is a sandbox's own home directory at the path of the user's.
	FeatureOwnHome
	// FeatureCount is the number of features.
	FeatureCount
)

// Level says what follows if a backend lacks a feature.
type Level int

// The levels.
const (
	// Optional features are announced as missing, and the command runs.
	Optional Level = iota
	// Requested features stop the run, unless that is with best effort.
	Requested
	// Essential features stop the run even then.
	Essential
)

// A Need is a feature that a Plan relies on.
type Need struct {
	Feature Feature
	Level   Level
	// Path and Reason name the rule behind it, or Reason alone a flag.
	Path, Reason string
}

// Needs lists the features that p relies on.
func (p *Plan) Needs() []Need {
	needs := []Need{{Feature: FeatureWrites, Level: Essential}, {Feature: FeatureHostSockets, Level: Essential}}
	needs = append(needs, p.FlagNeeds...)
	if !p.HostNetwork {
		needs = append(needs, Need{Feature: FeatureNetwork, Level: Essential})
	}
	for _, rule := range p.Rules {
		if feature, needed := p.featureFor(rule); needed {
			need := Need{Feature: feature, Path: rule.Path, Reason: rule.Reason}
			if rule.Origin == User || rule.Required && feature == FeatureGuards {
				need.Level = Requested
			}
			needs = append(needs, need)
		}
	}
	request := func(isSet bool, feature Feature, flag string) {
		if isSet {
			needs = append(needs, Need{Feature: feature, Level: Requested, Reason: flag})
		}
	}
	request(p.Limits.Memory > 0, FeatureLimits, "--memory")
	request(p.Limits.Pids > 0, FeatureLimits, "--pids")
	request(p.Limits.CPUs > 0, FeatureLimits, "--cpus")
	request(p.Limits.TmpSize > 0, FeatureTmpSize, "--tmp-size")
	hasPorts := len(p.Routes.Forward)+len(p.Routes.Published()) > 0
	request(p.Routes.LeadsToHosts() && !p.HostNetwork || hasPorts, FeatureOneWay, "")
	needs = append(needs, p.pinNeeds()...)
	for _, feature := range p.optionalFeatures() {
		needs = append(needs, Need{Feature: feature})
	}
	return needs
}

// featureFor returns the feature that enforces a rule, and whether the rule needs it.
func (p *Plan) featureFor(rule Rule) (feature Feature, needed bool) {
	switch {
	case rule.Kind == KindSocket:
		return FeatureOwnSockets, true
	case rule.Access == Write, rule.Kind == KindDevice, rule.Kind == KindHostSocket, rule.Kind == KindState:
		return 0, false
	case rule.Origin == User && (rule.Access == Cow || rule.Access == Cache):
		return FeatureOverlays, true
	case rule.HasText() && !rule.Required && p.Rules.InWritable(rule.Path), rule.Kind == KindRedactedConfig:
		return FeatureStandIns, true
	case p.Rules.InWritable(rule.Path):
		// A default cache is moved by its variable instead.
		return FeatureGuards, rule.Access != Cache
	case rule.HasText():
		return FeatureRedaction, rule.Kind == KindRedacted && !p.HasCopy(rule)
	default:
		return FeatureHidden, rule.Access == Deny || rule.Closes() || rule.Origin == User && rule.Access == Read
	}
}

func (p *Plan) pinNeeds() []Need {
	if len(p.Pins) == 0 {
		return nil
	}
	var needs []Need
	for _, rule := range p.Rules {
		_, pinned := slices.BinarySearch(p.Pins, paths.Parent(rule.Path))
		if pinned && rule.Origin == User && !rule.Access.Writable() {
			needs = append(needs, Need{Feature: FeaturePins, Level: Requested, Path: rule.Path, Reason: rule.Reason})
		}
	}
	return append(needs, Need{Feature: FeaturePins})
}

// optionalFeatures lists those that a sandbox should have, although no rule or flag asks for them.
func (p *Plan) optionalFeatures() []Feature {
	features := []Feature{
		FeatureLandlock, FeatureNames, FeatureModes, FeatureProcesses, FeatureSignals,
		FeatureOwnSockets, FeatureOwnDevices, FeatureRenames,
	}
	if p.HostNetwork {
		features = append(features, FeatureAbstractSockets)
	} else {
		features = append(features, FeatureLoopback)
	}
	if slices.ContainsFunc(p.Rules, Rule.Closes) {
		features = append(features, FeatureOwnHome)
	}
	if p.ActsAsOwner() {
		features = append(features, FeatureActAsOwner)
	}
	return features
}

// ActsAsOwner reports whether root is to work in another user's files.
func (p *Plan) ActsAsOwner() bool { return slices.ContainsFunc(p.Rules, Rule.actsAsOwner) }

package private

// These have been renamed.
const (
	ReachAll     = ReachDescendants
	CauseStandIn = CauseIDMap
	CauseFull    = CauseNoResources
)

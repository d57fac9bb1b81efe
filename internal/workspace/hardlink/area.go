package hardlink

import (
	"hash/fnv"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
)

// An area is the part of the host's files that a command can write. It leaves out a writable home or root, where
// each start would search every project.
type area struct {
	rules plan.Rules
	// roots is sorted, so a root comes before those beneath it.
	roots []string
	// skipped holds the paths at which a walk stops: what is not writable, and the roots, which have their own walks.
	skipped map[string]bool
	// key is the same for equal areas.
	key uint64
}

// newArea returns an area without roots if p holds its writes back, or keeps none of the default protections.
func newArea(p *plan.Plan) *area {
	a := &area{skipped: map[string]bool{}}
	if len(p.Reviewed) > 0 || len(p.Watch.Roots) == 0 {
		return a
	}
	a.rules = p.Rules
	hash := fnv.New64a()
	for _, rule := range p.Rules {
		isRoot := rule.Access == plan.Write && rule.IsDir && rule.Kind != plan.KindState && !p.IsTooWide(rule.Path)
		if isRoot {
			a.roots = append(a.roots, rule.Path)
		}
		if isRoot || !mayBeWritten(rule) && a.rootOf(rule.Path) != "" {
			a.skipped[rule.Path] = true
			hash.Write([]byte(rule.Path + "\x00" + rule.Access.String() + "\x00"))
		}
	}
	for _, dir := range defaults.KernelDirs {
		a.skipped[dir] = true
	}
	a.key = hash.Sum64()
	return a
}

// mayBeWritten includes a guarded directory, which not every backend can keep read-only.
func mayBeWritten(rule plan.Rule) bool {
	isGuard := rule.Access == plan.Read && rule.Origin == plan.Default && rule.MayVanish
	return rule.Access == plan.Write || isGuard && rule.IsDir
}

// rootOf returns the outermost root that holds path, or "".
func (a *area) rootOf(path string) string {
	i := slices.IndexFunc(a.roots, func(root string) bool { return paths.Within(path, root) })
	if i < 0 {
		return ""
	}
	return a.roots[i]
}

func (a *area) contains(path string) bool {
	return a.rootOf(path) != "" && mayBeWritten(a.rules.At(path))
}

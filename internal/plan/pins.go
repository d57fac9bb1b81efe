package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// pins lists what leads, in a writable directory, to a path that is not writable.
func (r *resolver) pins(rules Rules) []string {
	pinned := map[string]bool{}
	pin := func(path string) {
		for ; !pinned[path] && !paths.IsRoot(path) && rules.At(filepath.Dir(path)).Access == Write; path = filepath.Dir(path) {
			pinned[path] = true
		}
	}
	for _, rule := range rules.Boundaries() {
		if parent := filepath.Dir(rule.Path); rule.Access != Write && rules.At(parent).Access == Write {
			pin(parent)
		}
	}
	for _, link := range r.guardLinks {
		pin(link.Path)
	}
	for _, dir := range r.plan.Watch.GitDirs {
		pin(dir)
	}
	return slices.Sorted(maps.Keys(pinned))
}

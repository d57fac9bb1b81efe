package container

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// addCheckouts adds to a spec, which has its mounts, what makes git take p's denied paths for unchanged.
func addCheckouts(spec *specs.Spec, p *plan.Plan) {
	closed := map[string]bool{}
	all := p.DeniedCheckouts()
	spec.Cordon.Checkouts = backend.CheckoutsOf(p, all)
	for _, denied := range all {
		for _, name := range denied.Denied {
			path := filepath.Join(denied.Top, name)
			isGranted := func(granted string) bool { return strings.HasPrefix(granted, name+"/") }
			isLinked := func(link plan.Link) bool { return paths.Within(link.Path, path) }
			closed[path] = !slices.ContainsFunc(denied.Granted, isGranted) && !slices.ContainsFunc(p.Links, isLinked)
		}
	}
	// Git takes a file for deleted if looking it up gives ENOENT, but not if that gives EACCES.
	for _, mount := range spec.Mounts {
		if i := slices.Index(mount.Options, specs.MaskPassable); i >= 0 && closed[mount.Destination] {
			mount.Options[i] = specs.MaskClosed
		}
	}
}

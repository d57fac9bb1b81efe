package container

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/specs"
)

// addCheckouts adds to a spec, which has its mounts, what makes git take p's denied paths for unchanged.
func addCheckouts(spec *specs.Spec, p *plan.Plan) {
	closed := map[string]bool{}
	for _, denied := range p.DeniedCheckouts() {
		for _, name := range denied.Denied {
			path := filepath.Join(denied.Top, name)
			isGranted := func(granted string) bool { return strings.HasPrefix(granted, name+"/") }
			isLinked := func(link plan.Link) bool { return paths.Within(link.Path, path) }
			closed[path] = !slices.ContainsFunc(denied.Granted, isGranted) && !slices.ContainsFunc(p.Links, isLinked)
		}
		repository := gitrepo.Open(denied.Top)
		if repository.GitDir == "" || repository.CommonDir == "" {
			continue
		}
		spec.Cordon.Checkouts = append(spec.Cordon.Checkouts, specs.Checkout{
			Top:     denied.Top,
			Denied:  denied.Denied,
			Granted: denied.Granted,
			SHA256:  repository.UsesSHA256(),
			Index:   gitFile(p, filepath.Join(repository.GitDir, "index")),
			Exclude: gitFile(p, filepath.Join(repository.CommonDir, "info", "exclude")),
		})
	}
	// Git takes a file for deleted if looking it up gives ENOENT, but not if that gives EACCES.
	for _, mount := range spec.Mounts {
		if i := slices.Index(mount.Options, specs.MaskPassable); i >= 0 && closed[mount.Destination] {
			mount.Options[i] = specs.MaskClosed
		}
	}
}

// gitFile leaves alone a file that is hidden, or that has a rule of its own.
func gitFile(p *plan.Plan, path string) specs.GitFile {
	rule := p.Rules.At(path)
	if rule.Hides() || rule.Path == path {
		return specs.GitFile{}
	}
	file := specs.GitFile{Path: path, Writable: rule.Access.Writable()}
	if rule.Access != plan.Write {
		return file
	}
	file.Stored = path
	if root := p.Reviewed.At(path); p.IsReviewed(root) {
		file.Stored = filepath.Join(p.ChangeSet.Upper(root.Path), strings.TrimPrefix(path, root.Path))
	}
	return file
}

package backend

import (
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/specs"
)

// Checkouts returns the repositories in which git is to take p's denied paths for unchanged.
func Checkouts(p *plan.Plan) []specs.Checkout { return CheckoutsOf(p, p.DeniedCheckouts()) }

// CheckoutsOf is Checkouts for a caller that has p's DeniedCheckouts.
func CheckoutsOf(p *plan.Plan, all []plan.DeniedCheckout) (checkouts []specs.Checkout) {
	for _, denied := range all {
		repository := gitrepo.Open(denied.Top)
		if repository.GitDir == "" || repository.CommonDir == "" {
			continue
		}
		checkouts = append(checkouts, specs.Checkout{
			Top:     denied.Top,
			Denied:  denied.Denied,
			Granted: denied.Granted,
			SHA256:  repository.UsesSHA256(),
			Index:   gitFile(p, filepath.Join(repository.GitDir, "index")),
			Exclude: gitFile(p, filepath.Join(repository.CommonDir, "info", "exclude")),
		})
	}
	return checkouts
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

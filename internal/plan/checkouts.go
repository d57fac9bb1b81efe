package plan

import (
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// A DeniedCheckout is a git work tree in which paths are denied, or show stand-ins.
type DeniedCheckout struct {
	Top string
	// Denied and Granted are sorted, have slashes, and are relative to Top. Each granted path lies
	// beneath a denied one.
	Denied, Granted []string
}

// DeniedCheckouts finds the checkouts that hold p's denials, as the host is now. It does not look
// for those of the default denials that lie outside the workspace and the writable directories.
func (p *Plan) DeniedCheckouts() []DeniedCheckout {
	var found []DeniedCheckout
	// place holds, for each denied path, the position of its checkout in found.
	place := map[string]int{}
	for _, rule := range p.Rules.Boundaries() {
		outer := p.Rules.At(paths.Parent(rule.Path))
		if outer.Access == Deny {
			if i, inCheckout := place[p.outermostDenial(outer)]; inCheckout {
				found[i].Granted = append(found[i].Granted, found[i].name(rule.Path))
			}
			continue
		}
		top := p.checkoutOf(rule)
		if top == "" {
			continue
		}
		i := slices.IndexFunc(found, func(c DeniedCheckout) bool { return c.Top == top })
		if i < 0 {
			i = len(found)
			found = append(found, DeniedCheckout{Top: top})
		}
		place[rule.Path] = i
		found[i].Denied = append(found[i].Denied, found[i].name(rule.Path))
	}
	return found
}

func (c DeniedCheckout) name(path string) string { return filepath.ToSlash(path[len(c.Top)+1:]) }

// outermostDenial returns the path at which the denied tree that holds rule begins.
func (p *Plan) outermostDenial(rule Rule) string {
	for !paths.IsRoot(rule.Path) && p.Rules.At(paths.Parent(rule.Path)).Access == Deny {
		rule = p.Rules.At(paths.Parent(rule.Path))
	}
	return rule.Path
}

// checkoutOf returns the top of the visible checkout whose files a rule denies, or "".
func (p *Plan) checkoutOf(rule Rule) string {
	if rule.Access != Deny && !rule.gitMayAdd || rule.Kind == KindHostSocket {
		return ""
	}
	if rule.Origin != User && !paths.Within(rule.Path, p.Workspace) && !p.Rules.InWritable(rule.Path) {
		return ""
	}
	checkout, found := hostfs.EnclosingCheckout(paths.Parent(rule.Path))
	if !found || checkout.Broken || p.Rules.At(checkout.Top).Access.hides() {
		return ""
	}
	if paths.Within(rule.Path, filepath.Join(checkout.Top, ".git")) {
		return ""
	}
	return checkout.Top
}

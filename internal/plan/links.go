package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// checkLinks refuses a path that passes through a link that this run, or an earlier one, could have made.
func (r *resolver) checkLinks(loc hostfs.Location) error {
	for _, link := range loc.Links {
		if r.rules.at(filepath.Dir(link.Path)).Access == Write {
			return hostfs.UntrustedLinkError(link, loc.Path)
		}
	}
	if link, found := r.host.UntrustedLink(loc); found {
		return hostfs.UntrustedLinkError(link, loc.Path)
	}
	return nil
}

func (r *resolver) trusts(loc hostfs.Location) bool { return r.checkLinks(loc) == nil }

// checkGrantedLinks lets an untrusted link lead only to what is granted without it, too.
func (r *resolver) checkGrantedLinks(granted []hostfs.Location) error {
	for _, loc := range granted {
		covers := func(other hostfs.Location) bool { return paths.Within(loc.Path, other.Path) && r.trusts(other) }
		if err := r.checkLinks(loc); err != nil && !slices.ContainsFunc(granted, covers) {
			return err
		}
	}
	return nil
}

// hiddenLinks returns the needed links that a rule hides, and that the sandbox must therefore make again.
func (r *resolver) hiddenLinks() []Link {
	hidden := slices.DeleteFunc(r.neededLinks, func(link Link) bool { return !r.keepsLink(link) })
	var split []Link
	for _, link := range hidden {
		split = append(split, r.splitLink(link, hidden)...)
	}
	hidden = split
	slices.SortFunc(hidden, func(a, b Link) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(hidden)
}

// splitLink replaces a link such as ~/.config, if it leads to a closed directory, by one link for each thing that
// is shown in there. Tools can then make their directories beside those. Any other link stays as it is.
func (r *resolver) splitLink(link Link, all []Link) (parts []Link) {
	outer := r.rules.at(link.Path)
	isToolsOwn := outer.Access == OwnHome && link.Path[len(outer.Path)+1] == '.'
	if loc, err := hostfs.LocateDir(link.Target); !isToolsOwn || err != nil || !r.rules.at(loc.Path).Closes() {
		return []Link{link}
	}
	add := func(path, target string) {
		if paths.Within(path, link.Target) && path != link.Target && r.rules.at(paths.Parent(path)).Closes() {
			parts = append(parts, Link{Path: link.Path + path[len(link.Target):], Target: target})
		}
	}
	for path, rule := range r.rules {
		if rule.Kind != KindAbsent {
			add(path, path)
		}
	}
	for _, inner := range all {
		add(inner.Path, inner.Target)
	}
	return parts
}

// keepsLink reports whether a needed link is hidden, and may lead to something that is not.
func (r *resolver) keepsLink(link Link) bool {
	target := r.rules.at(link.Target)
	return r.rules.at(link.Path).Access.hides() && !r.rules.has(link.Path) && (target.Access != Deny || target.Closes())
}

// pins lists the directories and links that lead, in a writable directory, to a path that is not writable.
func (r *resolver) pins(rules Rules) []string {
	pinned := map[string]bool{}
	pin := func(path string) {
		for !pinned[path] && !paths.IsRoot(path) && rules.At(filepath.Dir(path)).Access == Write {
			pinned[path] = true
			path = filepath.Dir(path)
		}
	}
	for _, rule := range rules.Boundaries() {
		if parent := filepath.Dir(rule.Path); rule.Access != Write && rules.At(parent).Access == Write {
			pin(parent)
		}
	}
	for _, link := range r.guardedLinks {
		pin(link.Path)
	}
	for _, dir := range r.plan.Watch.GitDirs {
		pin(dir)
	}
	return slices.Sorted(maps.Keys(pinned))
}

package mxc

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// files grants each path with all beneath it, unless that is a volume's root.
type files struct {
	Write []string `json:"readwritePaths,omitempty"`
	Read  []string `json:"readonlyPaths,omitempty"`
	Deny  []string `json:"deniedPaths,omitempty"`
	// enumerate lists the directories that may only be listed. The config has them in another section.
	enumerate []string
}

// A grant's access is Deny, Read or Write.
type grant struct {
	path   string
	access plan.Access
	// isWay marks a denied directory that is open only because it leads to a grant.
	isWay bool
}

// grants is keyed by fold(path).
type grants map[string]grant

// add keeps the stricter of two spellings of one path.
func (g grants) add(path string, access plan.Access) {
	if old, taken := g[fold(path)]; !taken || access < old.access {
		g[fold(path)] = grant{path: path, access: access}
	}
}

// covers reports whether path, or a directory above it, has a grant.
func (g grants) covers(path string) bool {
	return slices.ContainsFunc(append(ancestors(path), path), func(at string) bool {
		_, found := g[fold(at)]
		return found
	})
}

func (h host) grantsOf(rules plan.Rules, temporary []string) (grants, error) {
	all, restricted := grants{}, grants{}
	for _, rule := range rules {
		path, err := h.clean(rule.Path)
		switch {
		case err != nil:
			return nil, err
		case rule.Kind == plan.KindHostSocket:
			continue
		case rule.Hides():
			all.add(path, plan.Deny)
		case rule.Access == plan.Write:
			all.add(path, plan.Write)
		default:
			all.add(path, plan.Read)
		}
		if rule.Access != plan.Private && rule.Access != plan.Write && len(ancestors(path)) > 0 {
			restricted.add(path, plan.Deny)
		}
	}
	for _, dir := range append(temporary, h.scratch) {
		path, err := h.clean(dir)
		if err != nil && dir == h.scratch {
			return nil, fmt.Errorf("the temporary folder: %w", err)
		}
		if err != nil {
			continue // An empty or relative path names nothing to grant.
		}
		// A variable must not lift a restriction.
		if !restricted.covers(path) || dir == h.scratch {
			all[fold(path)] = grant{path: path, access: plan.Write}
		}
	}
	return all, nil
}

func (h host) files(rules plan.Rules, temporary ...string) (f files, err error) {
	all, err := h.grantsOf(rules, temporary)
	if err != nil {
		return f, err
	}
	leadsToGrant := map[string]bool{}
	for _, g := range all {
		for _, dir := range ancestors(g.path) {
			leadsToGrant[fold(dir)] = leadsToGrant[fold(dir)] || g.access != plan.Deny
		}
	}
	for queue := slices.Collect(maps.Values(all)); len(queue) > 0; queue = queue[1:] {
		// A rule on a volume's root does not reach what is beneath it. Nor does MXC promise that a grant
		// outweighs a denial above it. In both cases the directory's entries get rules of their own.
		g := queue[0]
		split := g.access == plan.Deny && leadsToGrant[fold(g.path)]
		if !split && len(ancestors(g.path)) > 0 {
			continue
		}
		inner, err := h.passDown(all, g)
		if err != nil {
			return f, err
		}
		queue = append(queue, inner...)
		if split {
			all[fold(g.path)] = grant{path: g.path, access: plan.Read, isWay: true}
		}
	}
	lists := map[plan.Access]*[]string{plan.Deny: &f.Deny, plan.Read: &f.Read, plan.Write: &f.Write}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		list := lists[all[key].access]
		if all[key].isWay && h.EnumeratesPaths {
			list = &f.enumerate
		}
		*list = append(*list, all[key].path)
	}
	return f, nil
}

// passDown gives a directory's access to those of its entries that have none of their own.
func (h host) passDown(all grants, dir grant) (added []grant, err error) {
	names, err := h.children(dir.path)
	if err != nil && dir.access == plan.Deny && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list %s, in order to deny it: %w", dir.path, err)
	}
	for _, name := range names {
		path, err := h.clean(join(dir.path, name))
		if err != nil && dir.access == plan.Deny {
			return nil, err
		}
		if _, has := all[fold(path)]; !has && err == nil {
			all.add(path, dir.access)
			added = append(added, grant{path: path, access: dir.access})
		}
	}
	return added, nil
}

package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// Nothing that a command can write may widen a later run. A symbolic link is the
// easy way: a path that the user names again, swapped for a link to elsewhere.

func plantedError(link Link, target string) error {
	return fmt.Errorf("%s is a symbolic link that a sandboxed command could have made; if you mean what it leads to, name %s itself",
		link.Path, target)
}

// CheckLinks refuses a path that a link leads out of a directory in which commands
// have run, or are likely to have: a git checkout, the caller's own directory, or
// one of also.
func (h Host) CheckLinks(path string, also ...string) error {
	path, _ = h.expand(path, h.Dir)
	loc, err := locate(path)
	if link, planted := h.plantedLink(loc, also...); err == nil && planted {
		return plantedError(link, loc.path)
	}
	return nil // whoever uses the path meets any other error, and names it better
}

func (h Host) plantedLink(loc location, also ...string) (Link, bool) {
	for _, link := range loc.links {
		folders, history := slices.Concat(also, []string{h.CallerDir}), h.StateDir()
		if top, found := checkoutAround(filepath.Dir(link.Path)); found {
			folders = append(folders, top.path)
		}
		for dir := filepath.Dir(link.Path); !paths.IsRoot(dir); dir = filepath.Dir(dir) {
			if history.WasWritable(dir) {
				folders = append(folders, dir)
			}
		}
		inside, leadsOut := false, true
		for _, folder := range folders {
			if dir, err := locateDir(folder); err == nil && paths.Within(link.Path, dir.path) && !h.tooWide(dir.path) {
				inside, leadsOut = true, leadsOut && !paths.Within(link.Target, dir.path)
			}
		}
		if inside && leadsOut {
			return link, true
		}
	}
	return Link{}, false
}

// refuseSwappedLinks lets a suspect link lead only to what is granted as much
// without it.
func (r *resolver) refuseSwappedLinks(granted []location) error {
	trusted := func(path string) bool {
		return slices.ContainsFunc(granted, func(loc location) bool {
			_, suspect := r.suspectLink(loc)
			return !suspect && paths.Within(path, loc.path)
		})
	}
	for _, loc := range granted {
		if link, suspect := r.suspectLink(loc); suspect && !trusted(loc.path) {
			return plantedError(link, loc.path)
		}
	}
	return nil
}

// suspectLink finds a link on the way that this run, or an earlier one, could have made.
func (r *resolver) suspectLink(loc location) (Link, bool) {
	for _, link := range loc.links {
		if r.rules.at(filepath.Dir(link.Path)).Access == Write {
			return link, true
		}
	}
	return r.host.plantedLink(loc)
}

// hiddenLinks returns the links that the sandbox must make again.
func (r *resolver) hiddenLinks() []Link {
	hidden := slices.DeleteFunc(r.links, func(link Link) bool {
		return !r.rules.at(link.Path).Access.hides() || r.rules.at(link.Target).Access == Deny
	})
	slices.SortFunc(hidden, func(a, b Link) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(hidden)
}

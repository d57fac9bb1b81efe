package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/paths"
)

// Nothing that a command can write may widen a later run. A symbolic link is the
// easy way: a path that the user names again, swapped for a link to elsewhere.

func plantedError(link Link, target string) error {
	return fmt.Errorf("%s is a symbolic link that a sandboxed command could have made; if you mean what it leads to, name %s itself",
		link.Path, target)
}

// CheckLinks refuses a path that a link leads out of a folder in which
// commands are likely to have run: a git checkout, the caller's own folder, or
// one of also.
func (h Host) CheckLinks(path string, also ...string) error {
	path, _ = h.expand(path, h.Dir)
	loc, err := locate(path)
	if err != nil {
		return nil //nolint:nilerr // Whoever uses the path meets that error, and names it better.
	}
	for _, link := range loc.links {
		folders := slices.Concat(also, []string{h.CallerDir})
		if top, found := checkoutAround(filepath.Dir(link.Path)); found {
			folders = append(folders, top.path)
		}
		inside, leadsOut := false, true
		for _, folder := range folders {
			if dir, err := locateDir(folder); err == nil && paths.Within(link.Path, dir.path) && !h.tooWide(dir.path) {
				inside, leadsOut = true, leadsOut && !paths.Within(link.Target, dir.path)
			}
		}
		if inside && leadsOut {
			return plantedError(link, loc.path)
		}
	}
	return nil
}

// refuseSwappedLinks lets a link in one of this run's writable folders lead only
// to what is granted as much without it.
func (r *resolver) refuseSwappedLinks(granted []location) error {
	trusted := func(path string) bool {
		return slices.ContainsFunc(granted, func(loc location) bool {
			_, suspect := r.writableLink(loc)
			return !suspect && paths.Within(path, loc.path)
		})
	}
	for _, loc := range granted {
		if link, suspect := r.writableLink(loc); suspect && !trusted(loc.path) {
			return plantedError(link, loc.path)
		}
	}
	return nil
}

func (r *resolver) writableLink(loc location) (Link, bool) {
	for _, link := range loc.links {
		if r.rules.at(filepath.Dir(link.Path)).Access == Write {
			return link, true
		}
	}
	return Link{}, false
}

// hiddenLinks returns the links that the sandbox must make again.
func (r *resolver) hiddenLinks() []Link {
	hidden := slices.DeleteFunc(r.links, func(link Link) bool {
		return !r.rules.at(link.Path).Access.hides() || r.rules.at(link.Target).Access == Deny
	})
	slices.SortFunc(hidden, func(a, b Link) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(hidden)
}

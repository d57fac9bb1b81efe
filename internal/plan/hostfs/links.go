package hostfs

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// Nothing that a command can write may widen a later run. The easy way would be to swap a path
// that the user will name again for a symbolic link to somewhere else, so such links are untrusted.

// UntrustedLinkError is the refusal of a path that leads to target through an untrusted link.
func UntrustedLinkError(link Link, target string) error {
	return fmt.Errorf("%s is a symbolic link that a sandboxed command could have made; "+
		"if you mean what it leads to, name %s itself", link.Path, target)
}

// CheckLinks refuses a path that passes through an UntrustedLink. It leaves any other error to
// whoever uses the path, and can name it better.
func (h Host) CheckLinks(path string, writable ...string) error {
	loc, _ := h.Locate(path, h.Dir)
	if link, found := h.UntrustedLink(loc, writable...); found {
		return UntrustedLinkError(link, loc.Path)
	}
	return nil
}

// UntrustedLink returns the first link on the way to loc that leads out of the directories in which a command
// could have made it. Those are a git checkout, the caller's directory, one that an earlier run could write,
// and writable.
func (h Host) UntrustedLink(loc Location, writable ...string) (Link, bool) {
	for _, link := range loc.Links {
		around := h.writableDirsAround(link.Path, writable)
		staysInside := slices.ContainsFunc(around, func(dir string) bool { return paths.Within(link.Target, dir) })
		if len(around) > 0 && !staysInside {
			return link, true
		}
	}
	return Link{}, false
}

// writableDirsAround returns the real paths of the directories around path that a command may have written.
func (h Host) writableDirsAround(path string, writable []string) []string {
	candidates := slices.Concat(writable, []string{h.CallerDir})
	if checkout, found := EnclosingCheckout(filepath.Dir(path)); found {
		candidates = append(candidates, checkout.Top)
	}
	history := h.StateDir()
	for dir := filepath.Dir(path); !paths.IsRoot(dir); dir = filepath.Dir(dir) {
		if history.WasWritable(dir) {
			candidates = append(candidates, dir)
		}
	}
	var around []string
	for _, candidate := range candidates {
		dir, err := LocateDir(candidate)
		if err == nil && paths.Within(path, dir.Path) && !h.IsTooWide(dir.Path) {
			around = append(around, dir.Path)
		}
	}
	return around
}

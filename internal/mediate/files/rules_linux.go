package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// rules adds to a Plan what is looked up for each call.
type rules struct {
	plan *plan.Plan
	// restricted holds the paths in writable directories at which a restriction begins.
	restricted map[string]bool
	// pinned holds the directories and links that lead to those.
	pinned map[string]bool
	// spellings holds both, by their names without case.
	spellings map[string]string
	// shownNames holds the last names of the paths that lead to a file which the Plan shows by itself.
	shownNames map[string]bool
	// hides says that every read must be performed.
	hides bool
	// hasLate says that some rule came after Landlock's.
	hasLate bool
}

func newRules(p *plan.Plan) *rules {
	r := &rules{plan: p, restricted: map[string]bool{}, pinned: map[string]bool{}, spellings: map[string]string{}}
	pin := func(path string) {
		for !r.pinned[path] && !paths.IsRoot(path) && p.Rules.At(path).Access == plan.Write {
			r.pinned[path] = true
			r.spellings[foldCase(path)] = path
			path = paths.Parent(path)
		}
	}
	r.shownNames = map[string]bool{}
	for _, rule := range p.Rules {
		r.hasLate = r.hasLate || rule.Late
		if p.ShowsFile(rule) {
			r.shownNames[filepath.Base(rule.Path)] = true
		}
	}
	for _, link := range p.Links {
		if p.ShowsFile(p.Rules.At(link.Target)) {
			r.shownNames[filepath.Base(link.Path)] = true
		}
	}
	r.hides = p.NeedsEveryRead()
	restricted := slices.Clone(p.Watch.SetAside)
	for _, rule := range p.Restrictions() {
		restricted = append(restricted, rule.Path)
	}
	for _, path := range restricted {
		r.restricted[path] = true
		r.spellings[foldCase(path)] = path
		pin(paths.Parent(path))
	}
	for _, path := range p.Pins {
		pin(path)
	}
	return r
}

func foldCase(path string) string { return strings.ToLower(strings.ToUpper(path)) }

// respell returns path as the Plan spells it, on a file system that ignores case.
func (r *rules) respell(path string) string {
	for prefix := path; len(r.spellings) > 0 && len(prefix) > 1; prefix = paths.Parent(prefix) {
		spelled, isKnown := r.spellings[foldCase(prefix)]
		if !isKnown {
			continue
		}
		if spelled == prefix {
			return path
		}
		first, firstErr := os.Lstat(prefix)
		second, secondErr := os.Lstat(spelled)
		if firstErr == nil && secondErr == nil && os.SameFile(first, second) {
			return spelled + path[len(prefix):]
		}
	}
	return path
}

// isSharedTemp reports whether path is /tmp or its like, which a sandbox without mounts shares with the host.
func (r *rules) isSharedTemp(path string) bool {
	rule := r.plan.Rules.At(path)
	return rule.Path == path && rule.IsSharedTemp()
}

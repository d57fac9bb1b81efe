package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/paths"
)

// Access is what a command may do at a path.
type Access int

// The kinds of access, strictest first. The zero value grants nothing.
const (
	// Deny makes reading an error.
	Deny Access = iota
	// Read shows the host's files, read-only.
	Read
	// Private is an empty, writable folder that ends with the sandbox.
	Private
	// Write changes the host's files.
	Write
)

// hides reports whether the host's files are out of sight.
func (a Access) hides() bool { return a == Deny || a == Private }

// A Rule gives a path, and all beneath it that no other rule names, an Access.
type Rule struct {
	Path   string
	Access Access
	Origin Origin
	// Reason says to a person why the rule exists.
	Reason string
	IsDir  bool
	// Shared marks a folder that every user may write to on the host, like /tmp.
	Shared bool
	// Fleeting marks a path that may be gone by the time the rule is applied,
	// and then needs no rule.
	Fleeting bool
	// ActAs is set where root works in another user's files. Root has no
	// capabilities inside, so it must stand in for that user.
	ActAs *Owner
}

// beats reports whether r prevails over another rule for the same path.
func (r Rule) beats(other Rule) bool {
	if r.Origin != other.Origin {
		return r.Origin > other.Origin
	}
	return r.Access < other.Access
}

// Rules is sorted by path, so that a folder comes before what it holds. The
// first rule is for the root.
type Rules []Rule

// At returns the rule that decides a resolved path.
func (rules Rules) At(path string) Rule {
	return nearest(path, func(path string) (Rule, bool) {
		i, found := slices.BinarySearchFunc(rules, path, func(r Rule, path string) int {
			return strings.Compare(r.Path, path)
		})
		if !found {
			return Rule{}, false
		}
		return rules[i], true
	})
}

// ruleSet holds the rules, by path, while a Plan is being resolved.
type ruleSet map[string]Rule

func (set ruleSet) add(r Rule) {
	if old, taken := set[r.Path]; !taken || r.beats(old) {
		set[r.Path] = r
	}
}

func (set ruleSet) has(path string) bool {
	_, taken := set[path]
	return taken
}

func (set ruleSet) at(path string) Rule {
	return nearest(path, func(path string) (Rule, bool) {
		r, found := set[path]
		return r, found
	})
}

func (set ruleSet) sorted() Rules {
	return slices.SortedFunc(maps.Values(set), func(a, b Rule) int { return strings.Compare(a.Path, b.Path) })
}

func nearest(path string, lookup func(string) (Rule, bool)) Rule {
	for {
		r, found := lookup(path)
		if found || paths.IsRoot(path) {
			return r
		}
		path = filepath.Dir(path)
	}
}

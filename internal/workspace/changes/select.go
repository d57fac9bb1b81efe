package changes

import (
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// An entryIndex holds a set's entries by path.
type entryIndex map[string]*Entry

func (s *Set) index() entryIndex {
	all := entryIndex{}
	for _, e := range s.Entries {
		all[e.path()] = e
	}
	return all
}

// above returns the entries of the directories that hold path, innermost first.
func (index entryIndex) above(path string) (found []*Entry) {
	for dir := range pathAndParents(path) {
		if dir != path && index[dir] != nil {
			found = append(found, index[dir])
		}
	}
	return found
}

// pathAndParents yields a clean path, and then each directory above it.
func pathAndParents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && !paths.IsRoot(path) {
			path = paths.Parent(path)
		}
	}
}

// A Selection is some changes of a set.
type Selection struct {
	Set     *Set
	Entries []*Entry
}

// Select returns the changes at or beneath the named paths, or with none all of them. It leaves out the sets
// that have nothing at those paths.
func Select(sets []*Set, named []string) (chosen []Selection, err error) {
	used := map[string]bool{}
	for _, path := range named {
		used[path] = false
	}
	for _, s := range sets {
		entries := slices.DeleteFunc(s.Changes(), func(e *Entry) bool {
			wanted := len(named) == 0
			for path := range pathAndParents(e.path()) {
				if _, isNamed := used[path]; isNamed {
					used[path], wanted = true, true
				}
			}
			return !wanted
		})
		if len(entries) > 0 || len(named) == 0 {
			chosen = append(chosen, Selection{Set: s, Entries: entries})
		}
	}
	for _, path := range named {
		if !used[path] {
			return nil, fmt.Errorf("the change set %s has no change at %s", sets[0].ID(), sets[0].relative(path))
		}
	}
	return chosen, nil
}

// removesDir reports whether e needs all that the host has beneath it to go.
func (e *Entry) removesDir() bool {
	return e.Base.Type == tree.Directory && e.Now.Type != tree.Directory
}

// displaced returns the run's files that take the place of a directory in which one of entries would stay.
func (s *Set) displaced(entries []*Entry) (files []*Entry) {
	all := s.index()
	seen := map[*Entry]bool{}
	for _, e := range entries {
		seen[e] = true
	}
	for _, e := range entries {
		for _, outer := range all.above(e.path()) {
			if outer.removesDir() && outer.Now.Type != "" && !seen[outer] {
				seen[outer] = true
				files = append(files, outer)
			}
		}
	}
	return files
}

func (s *Set) relative(path string) string { return Relative(path, string(s.Workspace)) }

func (s *Set) names(entries []*Entry) (names []string) {
	for _, e := range entries {
		names = append(names, s.relative(e.path()))
	}
	return names
}

// drop takes entries out of the set, and with them the removal of each directory that holds one.
func (s *Set) drop(entries []*Entry) {
	all := s.index()
	gone := map[*Entry]bool{}
	for _, e := range entries {
		// A directory stays while it leads to other changes.
		if e.Kind == Mode && e.Now.Type == tree.Directory {
			e.Kind = unchanged
			e.Now.Mode = e.Base.Mode
			e.Stale = false
			continue
		}
		gone[e] = true
		for _, outer := range all.above(e.path()) {
			if outer.removesDir() {
				outer.Kind = unchanged
				outer.Now = outer.Base
			}
		}
	}
	s.Entries = slices.DeleteFunc(s.Entries, func(e *Entry) bool {
		return gone[e] || slices.ContainsFunc(all.above(e.path()), func(outer *Entry) bool { return gone[outer] })
	})
}

// Discard drops changes that Select returned.
func (s *Set) Discard(entries []*Entry, force bool) error {
	if s.Applying != nil && !force {
		return fmt.Errorf("the change set %s is half applied, and a renamed file may exist only there; "+
			"apply it again, or discard it with --force", s.ID())
	}
	if files := s.displaced(entries); len(files) > 0 {
		return fmt.Errorf("the run put a file in the place of the folder %s, so that cannot stay in part; "+
			"discard it as a whole", joinNames(s.names(files)))
	}
	if s.Applying != nil {
		s.abandon()
	}
	s.drop(entries)
	if err := s.saveOrRemove(); err != nil {
		return err
	}
	for _, e := range entries {
		if e.Now.Type == tree.File {
			_ = shortened(s.content(e.path()), os.Remove) // If this fails, the file goes with the set.
		}
	}
	return nil
}

// guards says which paths no apply may change.
type guards struct {
	writable map[string]bool
	pins     map[string]bool
}

func (r restrictions) guards() guards {
	g := guards{writable: map[string]bool{}, pins: map[string]bool{}}
	for _, path := range r.Granted {
		g.writable[string(path)] = true
	}
	for _, path := range r.Guarded {
		g.writable[string(path)] = false
	}
	for _, path := range rawtext.Convert[string](r.Pins) {
		g.pins[path] = true
	}
	return g
}

// forbid reports whether e would replace a pinned path, or change one that is not writable.
func (g guards) forbid(e *Entry) bool {
	if g.pins[e.path()] && e.Kind != Mode && (e.Now.Type != tree.Directory || e.Base.Type != "") {
		return true
	}
	for path := range pathAndParents(e.path()) {
		if writable, known := g.writable[path]; known {
			return !writable
		}
	}
	return true
}

func restrictionsOf(p *plan.Plan) restrictions {
	r := restrictions{
		Guarded:   rawtext.Convert[rawtext.String](p.Watch.SetAside),
		Pins:      rawtext.Convert[rawtext.String](p.Pins),
		Unguarded: rawtext.Convert[rawtext.String](p.Watch.Unguarded),
	}
	for _, rule := range p.Rules {
		if rule.Access == plan.Write && rule.Kind != plan.KindState {
			r.Granted = append(r.Granted, rawtext.String(rule.Path))
		} else if p.Rules.InWritable(rule.Path) {
			r.Guarded = append(r.Guarded, rawtext.String(rule.Path))
		}
	}
	return r
}

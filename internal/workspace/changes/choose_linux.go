package changes

import (
	"fmt"
	"os"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// A choice is some of a set's entries, by path.
type choice map[string]*Entry

func (s *Set) index() choice {
	all := choice{}
	for _, e := range s.Entries {
		all[e.path()] = e
	}
	return all
}

// above returns the entries of the directories that hold path, innermost first.
func (c choice) above(path string) (found []*Entry) {
	for !paths.IsRoot(path) {
		if path = paths.Parent(path); c[path] != nil {
			found = append(found, c[path])
		}
	}
	return found
}

// Select returns the changes at or beneath the named paths, or with none all of them.
func (s *Set) Select(named []string) ([]*Entry, error) {
	all := s.Changes()
	if len(named) == 0 {
		return all, nil
	}
	used := map[string]bool{}
	for _, path := range named {
		used[path] = false
	}
	chosen := slices.DeleteFunc(all, func(e *Entry) bool {
		wanted := false
		for path, last := e.path(), ""; path != last; path, last = paths.Parent(path), path {
			if _, isNamed := used[path]; isNamed {
				used[path], wanted = true, true
			}
		}
		return !wanted
	})
	for _, path := range named {
		if !used[path] {
			return nil, fmt.Errorf("the change set %s has no change at %s", s.ID(), Relative(path, string(s.Workspace)))
		}
	}
	return chosen, nil
}

// removesAFolder reports whether e needs all that the host has beneath it to go.
func (e *Entry) removesAFolder() bool { return e.Base.Type == Directory && e.Now.Type != Directory }

// displaced returns the run's files that take the place of a directory in which one of entries would stay.
func (s *Set) displaced(entries []*Entry) (files []*Entry) {
	all, seen := s.index(), map[*Entry]bool{}
	for _, e := range entries {
		seen[e] = true
	}
	for _, e := range entries {
		for _, outer := range all.above(e.path()) {
			if outer.removesAFolder() && outer.Now.Type != "" && !seen[outer] {
				files, seen[outer] = append(files, outer), true
			}
		}
	}
	return files
}

func (s *Set) names(entries []*Entry) (names []string) {
	for _, e := range entries {
		names = append(names, Relative(e.path(), string(s.Workspace)))
	}
	return names
}

// drop takes entries out of the set, and with them the removal of each directory that holds one.
func (s *Set) drop(entries []*Entry) {
	all, gone := s.index(), map[*Entry]bool{}
	for _, e := range entries {
		// A directory stays while it leads to other changes.
		if e.Kind == Mode && e.Now.Type == Directory {
			e.Kind, e.Now.Mode, e.Stale = onTheWay, e.Base.Mode, false
			continue
		}
		gone[e] = true
		for _, outer := range all.above(e.path()) {
			if outer.removesAFolder() {
				outer.Kind, outer.Now = onTheWay, outer.Base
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
		return fmt.Errorf("the change set %s is half applied, and a renamed file may exist only there; apply it again, or discard it with --force", s.ID())
	}
	if files := s.displaced(entries); len(files) > 0 {
		return fmt.Errorf("the run put a file in the place of the folder %s, so that cannot stay in part; discard it as a whole", some(s.names(files)))
	}
	if s.Applying != nil {
		s.abandon()
	}
	s.drop(entries)
	if err := s.saveOrRemove(); err != nil {
		return err
	}
	for _, e := range entries {
		if e.Now.Type == File {
			_ = os.Remove(s.content(e.path())) // it goes with the set at the latest
		}
	}
	return nil
}

// guards says which paths no apply may change.
type guards struct {
	writable map[string]bool
	pins     map[string]bool
}

func (w walls) guards() guards {
	g := guards{writable: map[string]bool{}, pins: map[string]bool{}}
	for _, path := range w.Granted {
		g.writable[string(path)] = true
	}
	for _, path := range w.Guarded {
		g.writable[string(path)] = false
	}
	for _, path := range rawtext.Convert[string](w.Pins) {
		g.pins[path] = true
	}
	return g
}

func (g guards) forbid(e *Entry) bool {
	if g.pins[e.path()] && e.Kind != Mode && (e.Now.Type != Directory || e.Base.Type != "") {
		return true
	}
	for path, last := e.path(), ""; path != last; path, last = paths.Parent(path), path {
		if writable, known := g.writable[path]; known {
			return !writable
		}
	}
	return true
}

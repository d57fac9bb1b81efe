package changes

import (
	"cmp"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// checkConflicts returns a conflictError for what the host has changed, unless that is to be overwritten.
// begun holds the entries of an apply that was cut short.
func (a *applier) checkConflicts(force bool, begun map[*Entry]bool) error {
	conflicting, err := a.compareWithHost()
	if err != nil || force {
		return err
	}
	all := a.index()
	var conflicts conflictError
	for _, e := range conflicting {
		if begun[e] && a.Applying.Forced {
			continue
		}
		conflicts = append(conflicts, a.relative(e.path()))
		for _, path := range hostAdditions(e, all) {
			conflicts = append(conflicts, a.relative(path))
		}
	}
	if len(conflicts) > 0 {
		return conflicts
	}
	return nil
}

// compareWithHost fills in host and done. It returns the entries that conflict: those whose
// files on the host are neither as they were nor as they are to be.
func (a *applier) compareWithHost() (conflicts []*Entry, err error) {
	a.host = map[string]*tree.Node{}
	a.done = map[*Entry]bool{}
	all := a.index()
	for _, e := range a.chosen {
		file, err := a.hostFile(e.path())
		if err != nil {
			return nil, err
		}
		a.host[e.path()] = file
		host := nodeOf(file)
		// A directory that the host has removed is not needed just to delete things in it.
		unneeded := e.Kind == unchanged && host.Type == "" && !a.addsBeneath(e)
		a.done[e] = unneeded || a.isDone(e, file)
		if !a.done[e] && !a.isUntouched(e, host, all) || a.modeConflicts(e, host) {
			conflicts = append(conflicts, cmp.Or(all[e.path()], e))
		}
	}
	return conflicts, nil
}

// hostFile describes what the host has at path. What lies behind a link does not count.
func (a *applier) hostFile(path string) (*tree.Node, error) {
	if parent, known := a.host[paths.Parent(path)]; known && !parent.Is(tree.Directory) && parent != unreachable {
		return nil, nil
	}
	return onHost(path)
}

// modeConflicts reports whether the host has given a directory another mode than the run has.
func (a *applier) modeConflicts(e *Entry, host node) bool {
	// After an interrupted apply, the mode may be that apply's. A held set changes the mode of no directory.
	if a.Applying != nil || a.Held {
		return false
	}
	if e.Kind == unchanged || e.Now.Type != tree.Directory || host.Type != tree.Directory || host.Mode == e.Now.Mode {
		return false
	}
	return e.Stale || e.Base.Type != tree.Directory || host.Mode != e.Base.Mode
}

// hostAdditions returns what the host has added to a directory that e removes.
func hostAdditions(e *Entry, all entryIndex) (found []string) {
	if !e.removesDir() {
		return nil
	}
	names, _ := listNames(e.path()) // What cannot be listed makes the directory's removal fail.
	for _, name := range slices.Sorted(slices.Values(names)) {
		if path := tree.Join(e.path(), name); all[path] == nil {
			found = append(found, path)
		}
	}
	return found
}

func (a *applier) addsBeneath(dir *Entry) bool {
	return slices.ContainsFunc(a.chosen, func(e *Entry) bool {
		return e.Kind != unchanged && e.Kind != Deleted && paths.Within(e.path(), dir.path())
	})
}

func (a *applier) isDone(e *Entry, host *tree.Node) bool {
	if e.Now.Type == "" || e.Now.Type == tree.Directory {
		return nodeOf(host).Type == e.Now.Type
	}
	if !host.Is(e.Now.Type) || host.Mode != e.Now.Mode {
		return false
	}
	upper, err := lstat(a.content(e.path()))
	if err != nil {
		return false
	}
	// An interrupted apply may have left a file that its mode makes unreadable. Its size and time identify it.
	if a.Applying != nil && host.Is(tree.File) && host.Mode&0o400 == 0 {
		return host.Size == upper.Size && host.Modified == upper.Modified
	}
	return sameContent(e.path(), a.content(e.path()), host, upper)
}

func (a *applier) isUntouched(e *Entry, host node, all entryIndex) bool {
	switch {
	case e.Stale:
		return false
	case host.Type == "" && a.Applying != nil && e.Base.Type != e.Now.Type:
		return true // An interrupted apply removed it to make way.
	case !e.Base.Hash.IsZero() && host.Type == tree.File:
		return e.Base.Hash == hashOf(e.path())
	case e.Base.Digest != "" && host.Type == tree.File:
		return e.Base.Digest == indexDigest(e.path(), e.path())
	case !host.isUnchangedSince(e.Base):
		return false
	default:
		return len(hostAdditions(e, all)) == 0
	}
}

package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// compareWithHost fills in host and done. It returns the entries that conflict: those whose
// files on the host are neither as they were nor as they are to be.
func (a *applier) compareWithHost() (conflicts []*Entry, err error) {
	a.host = map[string]node{}
	a.done = map[*Entry]bool{}
	all := a.index()
	for _, e := range a.chosen {
		host, err := a.hostNode(e.path())
		if err != nil {
			return nil, err
		}
		a.host[e.path()] = host
		// A directory that the host has removed is not needed just to delete things in it.
		unneeded := e.Kind == unchanged && host.Type == "" && !a.addsBeneath(e)
		a.done[e] = unneeded || a.isDone(e, host)
		if !a.done[e] && !a.isUntouched(e, host, all) || a.modeConflicts(e, host) {
			conflicts = append(conflicts, cmp.Or(all[e.path()], e))
		}
	}
	return conflicts, nil
}

// hostNode describes what the host has at path. What lies behind a link does not count.
func (a *applier) hostNode(path string) (node, error) {
	if parent, known := a.host[paths.Parent(path)]; known && parent.Type != Directory {
		return node{}, nil
	}
	stat, err := lstat(path)
	if hostfs.IsAbsent(err) {
		return node{}, nil
	}
	if err != nil {
		return node{}, err
	}
	return nodeOf(stat), nil
}

// modeConflicts reports whether the host has given a directory another mode than the run has.
func (a *applier) modeConflicts(e *Entry, host node) bool {
	// After an interrupted apply, the mode may be that apply's.
	if a.Applying != nil {
		return false
	}
	if e.Kind == unchanged || e.Now.Type != Directory || host.Type != Directory || host.Mode == e.Now.Mode {
		return false
	}
	return e.Stale || e.Base.Type != Directory || host.Mode != e.Base.Mode
}

// hostAdditions returns what the host has added to a directory that e removes.
func hostAdditions(e *Entry, all entryIndex) (found []string) {
	if !e.removesDir() {
		return nil
	}
	dir, err := openRead(e.path())
	if err != nil {
		return nil // What cannot be listed makes the directory's removal fail.
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range slices.Sorted(slices.Values(names)) {
		if path := e.path() + "/" + name; all[path] == nil {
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

func (a *applier) isDone(e *Entry, host node) bool {
	if e.Now.Type == "" || e.Now.Type == Directory {
		return host.Type == e.Now.Type
	}
	if host.Type != e.Now.Type || host.Mode != e.Now.Mode {
		return false
	}
	// An interrupted apply may have left a file that its mode makes unreadable. Its size and time identify it.
	if upper, err := lstat(a.content(e.path())); err == nil && a.Applying != nil && host.Mode&0o400 == 0 {
		return host.Size == upper.Size && strings.Fields(host.Stamp)[1] == fmt.Sprint(upper.Mtim.Nano())
	}
	return sameContent(e.path(), a.content(e.path()), host, e.Now)
}

func (a *applier) isUntouched(e *Entry, host node, all entryIndex) bool {
	switch {
	case e.Stale:
		return false
	case host.Type == "" && a.Applying != nil && e.Base.Type != e.Now.Type:
		return true // An interrupted apply removed it to make way.
	case e.Base.Digest != "" && host.Type == File:
		return e.Base.Digest == indexDigest(e.path(), e.path())
	case !host.isUnchangedSince(e.Base):
		return false
	default:
		return len(hostAdditions(e, all)) == 0
	}
}

package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// survey looks at the host, and tells of each entry that is neither as it was nor as it is to be.
func (a *applier) survey(conflict func(*Entry)) error {
	a.host, a.done = map[string]node{}, map[*Entry]bool{}
	all := a.index()
	for _, e := range a.chosen {
		path := e.path()
		var host node
		// What lies behind a link is not this path's.
		if parent, known := a.host[paths.Parent(path)]; !known || parent.Type == Directory {
			if stat, err := lstat(path); stat != nil {
				host = nodeOf(stat)
			} else if err != nil {
				return err
			}
		}
		a.host[path], a.done[e] = host, a.isDone(e, host)
		// Only its deletions need a directory that the host has removed too.
		unneeded := e.Kind == onTheWay && host.Type == "" && !a.addsBeneath(e)
		if a.done[e] = a.done[e] || unneeded; !a.done[e] && !a.isUntouched(e, host, all) || a.undoesAMode(e, host) {
			conflict(cmp.Or(all[path], e))
		}
	}
	return nil
}

// undoesAMode reports whether the host has given a directory another mode than the run has.
func (a *applier) undoesAMode(e *Entry, host node) bool {
	// After a first try, the mode may be that try's.
	if a.Applying != nil || e.Kind == onTheWay || e.Now.Type != Directory || host.Type != Directory || host.Mode == e.Now.Mode {
		return false
	}
	return e.Stale || e.Base.Type != Directory || host.Mode != e.Base.Mode
}

// newcomers returns what the host has added to a directory that e removes.
func newcomers(e *Entry, all choice) (found []string) {
	if !e.removesAFolder() {
		return nil
	}
	dir, err := openPlain(e.path())
	if err != nil {
		return nil // then its removal fails
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // likewise
	for _, name := range slices.Sorted(slices.Values(names)) {
		if path := e.path() + "/" + name; all[path] == nil {
			found = append(found, path)
		}
	}
	return found
}

func (a *applier) addsBeneath(folder *Entry) bool {
	return slices.ContainsFunc(a.chosen, func(e *Entry) bool {
		return e.Kind != onTheWay && e.Kind != Deleted && paths.Within(e.path(), folder.path())
	})
}

func (a *applier) isDone(e *Entry, host node) bool {
	if e.Now.Type == "" || e.Now.Type == Directory {
		return host.Type == e.Now.Type
	}
	if host.Type != e.Now.Type || host.Mode != e.Now.Mode {
		return false
	}
	// A file that its own mode closes is known by its size and time.
	if own, _ := lstat(a.content(e.path())); own != nil && a.Applying != nil && host.Mode&0o400 == 0 {
		return host.Size == own.Size && strings.Fields(host.Stamp)[1] == fmt.Sprint(own.Mtim.Nano())
	}
	return sameContent(e.path(), a.content(e.path()), host, e.Now)
}

func (a *applier) isUntouched(e *Entry, host node, all choice) bool {
	switch {
	case e.Stale:
		return false
	case host.Type == "" && a.Applying != nil && e.Base.Type != e.Now.Type:
		return true // it was removed, to make way
	case e.Base.Digest != "" && host.Type == File:
		return e.Base.Digest == indexDigest(e.path(), e.path())
	case !host.isStill(e.Base):
		return false
	default:
		return len(newcomers(e, all)) == 0
	}
}

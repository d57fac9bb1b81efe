package changes

import (
	"fmt"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// The overlay gives a file that the run writes a new inode, and leaves no sign of whether the run wrote
// to the old one or replaced it. So the file's other hard links are named, and not updated.

// partsLinks reports whether e rewrites a file of the host's that has other names.
func partsLinks(e *Entry, host *tree.Node) bool {
	return e.Now.Type == tree.File && host.Is(tree.File) && host.Links > 1
}

// OtherLinks returns the other hard links of e's file on the host, as far as the set knows them, for the user to read.
func (s *Set) OtherLinks(e *Entry) (names []string) {
	for _, path := range rawtext.Convert[string](e.Links) {
		names = append(names, s.relative(path))
	}
	return names
}

// partedLinks names the files that this apply parts from their other hard links, and those links.
func (a *applier) partedLinks() string {
	var parts []string
	for _, e := range a.chosen {
		if a.done[e] || !partsLinks(e, a.host[e.path()]) {
			continue
		}
		part := shellword.Quote(a.relative(e.path()))
		if others := a.OtherLinks(e); len(others) > 0 {
			part += " (from " + shellword.Join(others) + ")"
		}
		parts = append(parts, part)
	}
	if len(parts) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(parts[:maxNamed], ", "), len(parts)-maxNamed)
	}
	return strings.Join(parts, ", ")
}

package changes

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/internal/workspace/unidiff"
)

// Diff writes entries as a patch against the host's files as they are now. On a
// terminal it is coloured, and control characters are escaped.
func (s *Set) Diff(entries []*Entry, out io.Writer, forTerminal bool) error {
	printer := unidiff.NewPrinter(out, forTerminal)
	printer.ShowsGitData = s.Held
	for _, e := range entries {
		host, _ := lstat(e.path()) // A file that cannot be reached counts as absent.
		step, err := s.step(e)
		if err != nil {
			return err
		}
		before := unidiff.Side{Node: host, Open: func() (*os.File, error) { return openRead(e.path()) }}
		after := unidiff.Side{Node: step.Node, Open: step.Open}
		printer.Print(s.relative(e.path()), string(e.Kind), before, after, !s.holdsChanges(e))
	}
	return printer.Flush()
}

func (s *Set) holdsChanges(dir *Entry) bool {
	byPath := func(e *Entry, path string) int { return strings.Compare(e.path(), path) }
	i, _ := slices.BinarySearchFunc(s.Entries, tree.Join(dir.path(), ""), byPath)
	return i < len(s.Entries) && strings.HasPrefix(s.Entries[i].path(), tree.Join(dir.path(), ""))
}

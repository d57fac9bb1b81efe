package cli

import (
	"bufio"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/internal/workspace/unidiff"
)

// A changeRow is one changed path, as `changes list --json` and `log ID --json` print it.
type changeRow struct {
	// Path starts at the workspace, or else is absolute.
	Path string `json:"path"`
	// Change is added, changed, deleted or mode.
	Change string    `json:"change"`
	Type   tree.Type `json:"type"`
	// Escaped keeps every byte of a path that is not UTF-8.
	Escaped rawtext.String `json:"escaped_path,omitempty"`
	// Links are the file's other hard links, which an apply leaves as they are.
	Links []string `json:"other_links,omitempty"`
}

func newChangeRow(path, change string, t tree.Type) changeRow {
	row := changeRow{Path: path, Change: change, Type: t}
	if !utf8.ValidString(path) {
		row.Escaped = rawtext.String(path)
	}
	return row
}

// printChangeRows gives one line to a repository's loose objects, of which each commit adds several.
func printChangeRows(rows []changeRow) error {
	var lines []changeRow
	type group struct{ store, change string }
	objects := map[group]int{}
	for _, row := range rows {
		switch store, isObject := unidiff.ObjectStore(row.Path, row.Type); {
		case isObject && row.Type == tree.File:
			row = changeRow{Path: store, Change: row.Change}
			objects[group{store, row.Change}]++
			if objects[group{store, row.Change}] > 1 {
				continue
			}
		case isObject && row.Change != string(changes.Mode):
			continue
		case row.Type == tree.Directory:
			row.Path += "/"
		}
		lines = append(lines, row)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, row := range lines {
		fmt.Fprintf(out, "%-8s %s", row.Change, shellword.Quote(row.Path))
		if count := objects[group{row.Path, row.Change}]; count > 0 && row.Type == "" {
			fmt.Fprintf(out, " (loose objects: %d)", count)
		}
		if len(row.Links) > 0 {
			fmt.Fprintf(out, " (hard links that stay as they are: %s)", shellword.Join(row.Links))
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

// Package unidiff writes changes to files as a patch that `git apply` takes. What that cannot take
// becomes a comment, which it passes over.
package unidiff

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// maxDiffed is the largest file that is shown by its lines.
const maxDiffed = 32 << 20

// A Side is one version of a file.
type Side struct {
	// Node is nil if there is none.
	*tree.Node
	// Open returns the content of a regular file.
	Open func() (*os.File, error)
}

// A blob is a Side as git would have it. The zero value is none.
type blob struct {
	mode    string
	content []byte
	// opaque says why its lines cannot be shown.
	opaque string
}

// The modes of files in a patch.
const (
	gitModeFile       = "100644"
	gitModeExecutable = "100755"
	gitModeLink       = "120000"
)

func (s Side) read() (b blob) {
	var err error
	switch {
	case s.Is(tree.Link):
		b = blob{mode: gitModeLink, content: []byte(s.Target)}
	case s.Is(tree.File):
		b.mode = gitModeFile
		if s.Mode&0o100 != 0 {
			b.mode = gitModeExecutable
		}
		b.content, err = s.readAtMost(maxDiffed + 1)
	}
	switch {
	case err != nil:
		b.opaque = "Unreadable"
	case bytes.IndexByte(b.content, 0) >= 0:
		b.opaque = "Binary"
	case len(b.content) > maxDiffed:
		b.opaque = "Large"
	}
	return b
}

func (s Side) readAtMost(limit int64) ([]byte, error) {
	file, err := s.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// A Printer writes a patch. On a terminal it is coloured, and control characters are escaped.
type Printer struct {
	// ShowsGitData has it leave out no change for its name.
	ShowsGitData bool

	out         *bufio.Writer
	forTerminal bool
	// internals counts the changes to git's own data.
	internals int
}

// NewPrinter returns a Printer, whose last call must be Flush.
func NewPrinter(out io.Writer, forTerminal bool) *Printer {
	return &Printer{out: bufio.NewWriter(out), forTerminal: forTerminal}
}

// colours holds the terminal's code for a line, by its first byte.
var colours = [256]string{'+': "32", '-': "31", '@': "36", 'd': "1", '#': "33"}

func (p *Printer) line(text string) {
	if !p.forTerminal {
		fmt.Fprintln(p.out, text)
		return
	}
	colour := colours[text[0]]
	cells := strings.Split(text, "\t")
	for i, cell := range cells {
		cells[i] = rawtext.Printable(cell)
	}
	text = strings.Join(cells, "\t")
	if colour != "" && os.Getenv("NO_COLOR") == "" {
		text = "\x1b[" + colour + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p.out, text)
}

// Print writes one change. name starts at the workspace, or else is absolute. kind says what happened, in a word.
// A directory gets a line only if isAlone, which says that no change lies beneath it.
func (p *Printer) Print(name, kind string, before, after Side, isAlone bool) {
	if IsGitData(name) && !p.ShowsGitData {
		p.internals++
		return
	}
	prefix := ""
	if filepath.IsAbs(name) || slices.Contains(strings.Split(name, "/"), ".git") {
		prefix = "# "
	}
	for _, line := range describe(name, kind, before, after, isAlone) {
		if !strings.HasPrefix(line, "# ") {
			line = prefix + line
		}
		p.line(line)
	}
}

// Flush ends the patch.
func (p *Printer) Flush() error {
	if p.internals > 0 {
		p.line(fmt.Sprintf("# %d changes to git's objects, references, logs and index are not shown", p.internals))
	}
	return p.out.Flush()
}

func describe(name, kind string, from, to Side, isAlone bool) (lines []string) {
	before, after := from.read(), to.read()
	was, now := *cmp.Or(from.Node, &tree.Node{}), *cmp.Or(to.Node, &tree.Node{})
	note := func(what string) string { return "# " + what + ": " + shellword.Quote(name) }
	opaque := cmp.Or(after.opaque, before.opaque)
	if mode := modeBeyondGit(was, now, opaque == "" && before.mode != after.mode); mode != "" {
		lines = append(lines, note(mode))
	}
	switch fileType := cmp.Or(now.Type, was.Type); {
	case kind == "mode" && (before.mode == after.mode || opaque != ""):
		return lines
	case opaque != "":
		return append(lines, note(fmt.Sprintf("%s file %s, %d bytes, was %d", opaque, kind, now.Size, was.Size)))
	case fileType == tree.Directory && isAlone, fileType == tree.Pipe, fileType == tree.Other:
		lines = append(lines, note(fmt.Sprintf("%s %s", fileType, kind)))
	}
	// Git has no change from a file to a link, or back.
	if before.mode != "" && after.mode != "" && was.Type != now.Type {
		return slices.Concat(lines, filePatch(name, before, blob{}), filePatch(name, blob{}, after))
	}
	return append(lines, filePatch(name, before, after)...)
}

// modeBeyondGit describes what a patch's own modes leave out. They tell only whether a file is executable.
func modeBeyondGit(was, now tree.Node, patchHasModes bool) string {
	const setIDOrOpenToAll = 0o6002
	switch flipped := now.Mode ^ was.Mode; {
	case now.Type == was.Type && flipped != 0 && (flipped&^0o111 != 0 || !patchHasModes):
		return fmt.Sprintf("mode %o, was %o", now.Mode, was.Mode)
	case now.Type != was.Type && now.Type != tree.Link && now.Mode&setIDOrOpenToAll != 0:
		return fmt.Sprintf("mode %o", now.Mode)
	default:
		return ""
	}
}

func filePatch(name string, before, after blob) []string {
	name = strings.TrimPrefix(name, "/")
	from, to := gitQuote("a/"+name), gitQuote("b/"+name)
	lines := []string{"diff --git " + from + " " + to}
	switch {
	case before.mode == after.mode && bytes.Equal(before.content, after.content):
		return nil
	case before.mode == "":
		lines = append(lines, "new file mode "+after.mode)
		from = "/dev/null"
	case after.mode == "":
		lines = append(lines, "deleted file mode "+before.mode)
		to = "/dev/null"
	case before.mode != after.mode:
		lines = append(lines, "old mode "+before.mode, "new mode "+after.mode)
	case before.mode == gitModeLink:
		lines = append(lines, "index 0000000..0000000 "+gitModeLink)
	}
	if unified := diff.Diff(from, before.content, to, after.content); unified != nil {
		// Its first line is a heading of its own.
		lines = append(lines, strings.Split(strings.TrimSuffix(string(unified), "\n"), "\n")[1:]...)
	}
	return lines
}

// gitQuote writes a name as C would, if it is not plain.
func gitQuote(name string) string {
	var quoted strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	if quoted.String() == name && !strings.Contains(name, " ") {
		return name
	}
	return `"` + quoted.String() + `"`
}

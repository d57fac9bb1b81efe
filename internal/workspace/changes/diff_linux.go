package changes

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
)

// maxDiffed is the largest file that is shown by its lines.
const maxDiffed = 32 << 20

// A side is one version of a file, as git would have it. The zero value is none.
type side struct {
	mode    string
	content []byte
	// opaque says why its lines cannot be shown.
	opaque string
}

func readSide(path string, n node) (s side) {
	var err error
	switch n.Type {
	case Link:
		var target string
		target, err = os.Readlink(path)
		s = side{mode: "120000", content: []byte(target)}
	case File:
		if s.mode = "100644"; n.Mode&0o100 != 0 {
			s.mode = "100755"
		}
		var file *os.File
		if file, err = openPlain(path); err == nil {
			s.content, err = io.ReadAll(io.LimitReader(file, maxDiffed+1))
			file.Close()
		}
	default:
	}
	switch {
	case err != nil:
		s.opaque = "Unreadable"
	case bytes.IndexByte(s.content, 0) >= 0:
		s.opaque = "Binary"
	case len(s.content) > maxDiffed:
		s.opaque = "Large"
	}
	return s
}

// A printer writes a patch. What `git apply` cannot take becomes a comment, which it passes over.
type printer struct {
	*bufio.Writer
	forTerminal bool
}

func (p printer) line(text string) {
	if !p.forTerminal {
		fmt.Fprintln(p, text)
		return
	}
	colour := map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1", '#': "33"}[text[0]]
	cells := strings.Split(text, "\t")
	for i, cell := range cells {
		cells[i] = rawtext.Printable(cell)
	}
	if text = strings.Join(cells, "\t"); colour != "" && os.Getenv("NO_COLOR") == "" {
		text = "\x1b[" + colour + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p, text)
}

// Diff writes entries as a patch against the host's files as they are now. On a
// terminal it is coloured, and nothing in it acts on that.
func (s *Set) Diff(entries []*Entry, out io.Writer, forTerminal bool) error {
	p, internals := printer{bufio.NewWriter(out), forTerminal}, 0
	for _, e := range entries {
		name := Relative(e.path(), string(s.Workspace))
		if isGitsOwn(e.path()) {
			internals++
			continue
		}
		prefix := ""
		if filepath.IsAbs(name) || slices.Contains(strings.Split(name, "/"), ".git") {
			prefix = "# "
		}
		for _, line := range s.diff(e, name) {
			if !strings.HasPrefix(line, "# ") {
				line = prefix + line
			}
			p.line(line)
		}
	}
	if internals > 0 {
		p.line(fmt.Sprintf("# %d changes to git's objects, references, logs and index are not shown", internals))
	}
	return p.Flush()
}

func (s *Set) diff(e *Entry, name string) (lines []string) {
	var host node
	if stat, _ := lstat(e.path()); stat != nil { // one that cannot be reached is as good as absent
		host = nodeOf(stat)
	}
	before, after := readSide(e.path(), host), readSide(s.content(e.path()), e.Now)
	note := func(what string) string { return "# " + what + ": " + shellword.Quote(name) }
	opaque := cmp.Or(after.opaque, before.opaque)
	if mode := modeBeyondGit(e, opaque == "" && before.mode != after.mode); mode != "" {
		lines = append(lines, note(mode))
	}
	switch {
	case e.Kind == Mode && (before.mode == after.mode || opaque != ""):
		return lines
	case opaque != "":
		return append(lines, note(fmt.Sprintf("%s file %s, %d bytes, was %d", opaque, e.Kind, e.Now.Size, e.Base.Size)))
	case e.Type() == Directory && !s.holdsChanges(e), e.Type() == Pipe, e.Type() == Other:
		lines = append(lines, note(fmt.Sprintf("%s %s", e.Type(), e.Kind)))
	}
	// git has no change from a file to a link, or back.
	if before.mode != "" && after.mode != "" && host.Type != e.Now.Type {
		return slices.Concat(lines, filePatch(name, before, side{}), filePatch(name, side{}, after))
	}
	return append(lines, filePatch(name, before, after)...)
}

// modeBeyondGit describes what a patch's own modes leave out. They tell only whether a file is executable.
func modeBeyondGit(e *Entry, patchHasModes bool) string {
	const setIDOrOpenToAll = 0o6002
	switch moved := e.Now.Mode ^ e.Base.Mode; {
	case e.Now.Type == e.Base.Type && moved != 0 && (moved&^0o111 != 0 || !patchHasModes):
		return fmt.Sprintf("mode %o, was %o", e.Now.Mode, e.Base.Mode)
	case e.Now.Type != e.Base.Type && e.Now.Type != Link && e.Now.Mode&setIDOrOpenToAll != 0:
		return fmt.Sprintf("mode %o", e.Now.Mode)
	default:
		return ""
	}
}

func (s *Set) holdsChanges(folder *Entry) bool {
	i, _ := slices.BinarySearchFunc(s.Entries, folder.path()+"/", func(e *Entry, path string) int { return strings.Compare(e.path(), path) })
	return i < len(s.Entries) && strings.HasPrefix(s.Entries[i].path(), folder.path()+"/")
}

func filePatch(name string, before, after side) []string {
	name = strings.TrimPrefix(name, "/")
	from, to := gitQuote("a/"+name), gitQuote("b/"+name)
	lines := []string{"diff --git " + from + " " + to}
	switch {
	case before.mode == after.mode && bytes.Equal(before.content, after.content):
		return nil
	case before.mode == "":
		lines, from = append(lines, "new file mode "+after.mode), "/dev/null"
	case after.mode == "":
		lines, to = append(lines, "deleted file mode "+before.mode), "/dev/null"
	case before.mode != after.mode:
		lines = append(lines, "old mode "+before.mode, "new mode "+after.mode)
	case before.mode == "120000":
		lines = append(lines, "index 0000000..0000000 120000")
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

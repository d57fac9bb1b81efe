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

// The modes of files in a patch.
const (
	gitModeFile       = "100644"
	gitModeExecutable = "100755"
	gitModeLink       = "120000"
)

func readSide(path string, n node) (s side) {
	var err error
	switch n.Type {
	case Link:
		var target string
		target, err = os.Readlink(path)
		s = side{mode: gitModeLink, content: []byte(target)}
	case File:
		s.mode = gitModeFile
		if n.Mode&0o100 != 0 {
			s.mode = gitModeExecutable
		}
		s.content, err = readAtMost(path, maxDiffed+1)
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

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := openRead(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// A printer writes a patch. What `git apply` cannot take becomes a comment, which it passes over.
type printer struct {
	*bufio.Writer
	forTerminal bool
}

// colours holds the terminal's code for a line, by its first byte.
var colours = [256]string{'+': "32", '-': "31", '@': "36", 'd': "1", '#': "33"}

func (p printer) line(text string) {
	if !p.forTerminal {
		fmt.Fprintln(p, text)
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
	fmt.Fprintln(p, text)
}

// Diff writes entries as a patch against the host's files as they are now. On a
// terminal it is coloured, and control characters are escaped.
func (s *Set) Diff(entries []*Entry, out io.Writer, forTerminal bool) error {
	p := printer{Writer: bufio.NewWriter(out), forTerminal: forTerminal}
	internals := 0
	for _, e := range entries {
		name := s.relative(e.path())
		if isGitData(e.path()) {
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
	// A file that cannot be reached counts as absent.
	if stat, err := lstat(e.path()); err == nil {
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
	// Git has no change from a file to a link, or back.
	if before.mode != "" && after.mode != "" && host.Type != e.Now.Type {
		return slices.Concat(lines, filePatch(name, before, side{}), filePatch(name, side{}, after))
	}
	return append(lines, filePatch(name, before, after)...)
}

// modeBeyondGit describes what a patch's own modes leave out. They tell only whether a file is executable.
func modeBeyondGit(e *Entry, patchHasModes bool) string {
	const setIDOrOpenToAll = 0o6002
	switch flipped := e.Now.Mode ^ e.Base.Mode; {
	case e.Now.Type == e.Base.Type && flipped != 0 && (flipped&^0o111 != 0 || !patchHasModes):
		return fmt.Sprintf("mode %o, was %o", e.Now.Mode, e.Base.Mode)
	case e.Now.Type != e.Base.Type && e.Now.Type != Link && e.Now.Mode&setIDOrOpenToAll != 0:
		return fmt.Sprintf("mode %o", e.Now.Mode)
	default:
		return ""
	}
}

func (s *Set) holdsChanges(dir *Entry) bool {
	byPath := func(e *Entry, path string) int { return strings.Compare(e.path(), path) }
	i, _ := slices.BinarySearchFunc(s.Entries, dir.path()+"/", byPath)
	return i < len(s.Entries) && strings.HasPrefix(s.Entries[i].path(), dir.path()+"/")
}

func filePatch(name string, before, after side) []string {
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

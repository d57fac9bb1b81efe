package patch

import (
	"cmp"
	"fmt"
	"strings"
)

// MaxSize is the largest patch, in bytes.
const MaxSize = 16 << 20

const (
	beginMarker       = "*** Begin Patch"
	endMarker         = "*** End Patch"
	environmentMarker = "*** Environment ID:"
	addMarker         = "*** Add File:"
	deleteMarker      = "*** Delete File:"
	updateMarker      = "*** Update File:"
	moveMarker        = "*** Move to:"
	endOfFileMarker   = "*** End of File"
)

// A Patch is its operations, in order.
type Patch []Operation

// Kind says what an Operation does.
type Kind int

// The kinds.
const (
	Add Kind = iota
	Update
	Delete
)

// headers holds the marker that starts an operation of each Kind.
var headers = [...]string{Add: addMarker, Update: updateMarker, Delete: deleteMarker}

// An Operation changes one file. Its paths are as written.
type Operation struct {
	Kind         Kind
	Path, MoveTo string
	// Lines are those of an Add, and Chunks those of an Update.
	Lines  []string
	Chunks []Chunk
}

// A Chunk is a run of changed lines with their context.
type Chunk struct {
	// After, if set, is a line to pass before looking for the chunk.
	After string
	// Lines each start with a blank, a minus or a plus.
	Lines []string
	// AtEnd says that the chunk must match the end of the file.
	AtEnd bool
}

// Begins reports whether text looks like a patch.
func Begins(text string) bool { return strings.HasPrefix(trim(text), beginMarker) }

func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

// Paths lists every file that p changes.
func (p Patch) Paths() (paths []string) {
	for _, op := range p {
		paths = append(paths, op.Path)
		if op.MoveTo != "" {
			paths = append(paths, op.MoveTo)
		}
	}
	return paths
}

// String returns p in its plainest form.
func (p Patch) String() string {
	lines := []string{beginMarker}
	for _, op := range p {
		lines = append(lines, headers[op.Kind]+" "+op.Path)
		if op.MoveTo != "" {
			lines = append(lines, moveMarker+" "+op.MoveTo)
		}
		for _, line := range op.Lines {
			lines = append(lines, "+"+line)
		}
		for _, chunk := range op.Chunks {
			head := "@@"
			if chunk.After != "" {
				head += " " + chunk.After
			}
			lines = append(lines, head)
			lines = append(lines, chunk.Lines...)
			if chunk.AtEnd {
				lines = append(lines, endOfFileMarker)
			}
		}
	}
	return strings.Join(append(lines, endMarker), "\n")
}

type parser struct {
	// lines are those between the begin and end markers.
	lines []string
	// next is the index of the line to read.
	next int
}

// Parse reads a patch, with any line ending. Its errors have the wording that agents
// know from their own tool.
func Parse(text string) (Patch, error) {
	if len(text) > MaxSize {
		return nil, invalid(fmt.Sprintf("it is larger than the limit of %d MiB", MaxSize>>20))
	}
	lines := strings.Split(trim(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, "\r")
	}
	lines = stripHeredoc(lines)
	if strings.HasPrefix(strings.TrimSpace(lines[0]), beginMarker+"\r") {
		lines = strings.Split(strings.Join(lines, "\r"), "\r")
	}
	if strings.TrimSpace(lines[0]) != beginMarker {
		return nil, invalid("The first line of the patch must be '" + beginMarker + "'")
	}
	if strings.TrimSpace(lines[len(lines)-1]) != endMarker {
		return nil, invalid("The last line of the patch must be '" + endMarker + "'")
	}
	p := &parser{lines: lines[1 : len(lines)-1]}
	p.take(environmentMarker)
	var patch Patch
	for p.skipBlank(); p.next < len(p.lines); p.skipBlank() {
		op, err := p.operation()
		if err != nil {
			return nil, err
		}
		patch = append(patch, op)
	}
	if len(patch) == 0 {
		return nil, failure("No files were modified.")
	}
	return patch, nil
}

// stripHeredoc removes a <<EOF line and its delimiter, which agents sometimes leave around a patch.
func stripHeredoc(lines []string) []string {
	last := len(lines) - 1
	delimiter := strings.Trim(lines[0], `<'" `)
	if last >= 2 && strings.HasPrefix(lines[0], "<<") && delimiter == strings.TrimSpace(lines[last]) {
		return lines[1:last]
	}
	return lines
}

// A failure is a sentence for an agent, which may start with a capital.
type failure string

func (f failure) Error() string { return string(f) }

func failuref(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

func invalid(why string) error { return failure("Invalid patch: " + why) }

func (p *parser) invalid(why string) error {
	return failuref("Invalid patch hunk on line %d: %s", p.next+2, why)
}

func (p *parser) skipBlank() {
	for p.next < len(p.lines) && strings.TrimSpace(p.lines[p.next]) == "" {
		p.next++
	}
}

// take reads the next line if it starts with marker, and returns its rest.
func (p *parser) take(marker string) (rest string, taken bool) {
	if p.next == len(p.lines) {
		return "", false
	}
	rest, taken = strings.CutPrefix(strings.TrimSpace(p.lines[p.next]), marker)
	if !taken {
		return "", false
	}
	p.next++
	return strings.TrimSpace(rest), true
}

func (p *parser) startsWith(prefix string) bool {
	return p.next < len(p.lines) && strings.HasPrefix(p.lines[p.next], prefix)
}

// header reads the line that starts an operation.
func (p *parser) header() (Operation, error) {
	for kind, marker := range headers {
		if path, taken := p.take(marker); taken {
			return Operation{Kind: Kind(kind), Path: path}, p.checkPath(path)
		}
	}
	return Operation{}, p.invalid(fmt.Sprintf(
		"%.80q is not a header; those start with '%s', '%s' or '%s', and each line of a new file with '+'",
		p.lines[p.next], addMarker, updateMarker, deleteMarker))
}

func (p *parser) operation() (Operation, error) {
	op, err := p.header()
	if err != nil {
		return op, err
	}
	for ; op.Kind == Add && p.startsWith("+"); p.next++ {
		op.Lines = append(op.Lines, p.lines[p.next][1:])
	}
	if op.Kind != Update {
		return op, nil
	}
	if p.startsWith(moveMarker) {
		op.MoveTo, _ = p.take(moveMarker)
		if err := p.checkPath(op.MoveTo); err != nil {
			return op, err
		}
	}
	op.Chunks, err = p.chunks(op.Path)
	return op, err
}

// checkPath checks the path on the line that was just read.
func (p *parser) checkPath(path string) error {
	if path == "" || strings.Contains(path, "\x00") {
		p.next--
		return p.invalid("it names no file")
	}
	return nil
}

// skipEmpty passes empty lines, if all that follows them is another chunk or file.
func (p *parser) skipEmpty() {
	start := p.next
	for p.next < len(p.lines) && p.lines[p.next] == "" {
		p.next++
	}
	if p.next < len(p.lines) && !p.startsWith("@@") && !p.startsWith("***") {
		p.next = start
	}
}

func (p *parser) chunks(path string) (chunks []Chunk, err error) {
	for p.skipEmpty(); p.next < len(p.lines) && !p.startsWith("***"); p.skipEmpty() {
		var chunk Chunk
		if head := p.lines[p.next]; strings.TrimSpace(head) == "@@" && head[0] == '@' {
			p.next++
		} else if after, named := strings.CutPrefix(head, "@@ "); named {
			chunk.After = after
			p.next++
		} else if len(chunks) > 0 {
			return nil, p.invalid(fmt.Sprintf("%.80q starts with none of '@@', ' ', '-' and '+'", head))
		}
		for ; p.next < len(p.lines); p.next++ {
			line := cmp.Or(p.lines[p.next], " ")
			if !strings.ContainsAny(line[:1], " -+") {
				break
			}
			chunk.Lines = append(chunk.Lines, line)
		}
		if len(chunk.Lines) == 0 {
			return nil, p.invalid("a chunk needs at least one line that starts with ' ', '-' or '+'")
		}
		if p.startsWith(endOfFileMarker) {
			chunk.AtEnd = true
			p.next++
		}
		chunks = append(chunks, chunk)
	}
	if len(chunks) == 0 {
		return nil, p.invalid("the update of " + path + " has no chunk")
	}
	return chunks, nil
}

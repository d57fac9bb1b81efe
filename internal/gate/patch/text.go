package patch

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// A document is a file's lines, and all that it takes to write them back the same.
type document struct {
	lines, endings []string
	// ending is the most common of endings, which new lines get.
	ending string
	// bom is the byte order mark, if the file has one.
	bom string
	// utf16 is nil unless the file is in UTF-16.
	utf16 encoding.Encoding
	// indexes has one entry for each of foldings, made when a search first needs it.
	indexes [len(foldings)]*index
}

func readDocument(content string) (*document, error) {
	d := &document{}
	switch {
	case strings.HasPrefix(content, "\xff\xfe"):
		d.utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(content, "\xfe\xff"):
		d.utf16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if d.utf16 != nil {
		text, err := d.utf16.NewDecoder().String(content)
		// The decoder replaces bad sequences, and writing that back would lose bytes.
		again, _ := d.utf16.NewEncoder().String(text)
		if err != nil || again != content {
			return nil, failure("its UTF-16 is damaged")
		}
		content = text
	}
	if rest, marked := strings.CutPrefix(content, byteOrderMark); marked {
		content = rest
		d.bom = byteOrderMark
	}
	separator := "\n"
	if !strings.Contains(content, "\n") {
		separator = "\r"
	}
	counts := map[string]int{}
	for whole := range strings.SplitAfterSeq(content, separator) {
		if whole == "" {
			break
		}
		line := strings.TrimSuffix(strings.TrimSuffix(whole, "\n"), "\r")
		ending := whole[len(line):]
		d.lines = append(d.lines, line)
		d.endings = append(d.endings, ending)
		counts[ending]++
	}
	d.ending = slices.MaxFunc([]string{"\n", "\r\n", "\r"}, func(a, b string) int { return counts[a] - counts[b] })
	return d, nil
}

// foldings are ever more forgiving ways to compare two lines.
var foldings = [...]func(string) string{
	func(line string) string { return line },
	func(line string) string { return strings.TrimRightFunc(line, isSpace) },
	strings.TrimSpace,
	func(line string) string { return strings.Map(plainPunctuation, strings.TrimSpace(line)) },
}

func isSpace(r rune) bool { return strings.TrimSpace(string(r)) == "" }

func plainPunctuation(r rune) rune {
	switch {
	case r >= 0x2010 && r <= 0x2015, r == 0x2212:
		return '-'
	case r >= 0x2018 && r <= 0x201b:
		return '\''
	case r >= 0x201c && r <= 0x201f:
		return '"'
	case r == 0xa0, r >= 0x2002 && r <= 0x200a, r == 0x202f, r == 0x205f, r == 0x3000:
		return ' '
	default:
		return r
	}
}

// An index is folded lines as one text, so that a search takes linear time.
type index struct {
	text string
	// starts holds the offset of the line break before each line, and of the last.
	starts []int
}

func newIndex(lines []string, fold func(string) string) *index {
	var text strings.Builder
	starts := make([]int, 0, len(lines)+1)
	for _, line := range lines {
		starts = append(starts, text.Len())
		text.WriteByte('\n')
		text.WriteString(fold(line))
	}
	return &index{starts: append(starts, text.Len()), text: text.String() + "\n"}
}

// find returns where the wanted lines first stand, at from or later, or else -1.
func (d *document) find(wanted []string, from int, atEnd bool) int {
	if atEnd {
		from = max(from, len(d.lines)-len(wanted))
	}
	for pass, fold := range foldings {
		if d.indexes[pass] == nil {
			d.indexes[pass] = newIndex(d.lines, fold)
		}
		in := d.indexes[pass]
		if offset := strings.Index(in.text[in.starts[from]:], newIndex(wanted, fold).text); offset >= 0 {
			line, _ := slices.BinarySearch(in.starts, in.starts[from]+offset)
			return line
		}
	}
	return -1
}

// locate returns where a chunk's old lines start, and the chunk's lines that apply there.
func (d *document) locate(chunk Chunk, from int, path string) (at int, lines []string, err error) {
	var old []string
	for _, line := range chunk.Lines {
		if line[0] != '+' {
			old = append(old, line[1:])
		}
	}
	if len(old) == 0 {
		return len(d.lines), chunk.Lines, nil
	}
	if at = d.find(old, from, chunk.AtEnd); at >= 0 {
		return at, chunk.Lines, nil
	}
	// An empty last line often stands for the file's final line break.
	if last := len(old) - 1; old[last] == "" {
		lines = slices.Clone(chunk.Lines)
		i := len(lines) - 1
		for lines[i][0] == '+' {
			i--
		}
		lines = slices.Delete(lines, i, i+1)
		if last == 0 {
			return len(d.lines), lines, nil
		}
		if at = d.find(old[:last], from, chunk.AtEnd); at >= 0 {
			return at, lines, nil
		}
	}
	return 0, nil, failuref("Failed to find expected lines in %s:\n%s", path, strings.Join(old, "\n"))
}

// An editor builds a document's new content.
type editor struct {
	*document
	out strings.Builder
	// consumed counts the old lines that have been kept or dropped.
	consumed int
	// unended says that the last line written has no line break.
	unended bool
}

func (e *editor) write(line, ending string) {
	if e.unended {
		e.out.WriteString(e.ending)
	}
	e.out.WriteString(line)
	e.out.WriteString(ending)
	e.unended = ending == ""
}

func (e *editor) keepUntil(line int) {
	for ; e.consumed < line; e.consumed++ {
		e.write(e.lines[e.consumed], e.endings[e.consumed])
	}
}

// edit returns content with the chunks applied. The lines that stay keep their bytes.
func edit(content string, chunks []Chunk, path string) (string, error) {
	d, err := readDocument(content)
	if err != nil {
		return "", failuref("Failed to read file to update %s: %v", path, err)
	}
	e := &editor{document: d}
	e.out.WriteString(d.bom)
	var appended []string
	cursor := 0
	for _, chunk := range chunks {
		if chunk.After != "" {
			line := d.find([]string{chunk.After}, cursor, false)
			if line < 0 {
				return "", failuref("Failed to find context '%s' in %s", chunk.After, path)
			}
			cursor = line + 1
		}
		at, lines, err := d.locate(chunk, cursor, path)
		if err != nil {
			return "", err
		}
		if at == len(d.lines) {
			appended = append(appended, lines...)
			continue
		}
		e.keepUntil(at)
		for _, line := range lines {
			switch line[0] {
			case ' ':
				e.keepUntil(e.consumed + 1)
			case '-':
				e.consumed++
			default:
				e.write(line[1:], d.ending)
			}
		}
		cursor = e.consumed
	}
	e.keepUntil(len(d.lines))
	for _, line := range appended {
		e.write(line[1:], d.ending)
	}
	if d.utf16 != nil {
		return d.utf16.NewEncoder().String(e.out.String())
	}
	return e.out.String(), nil
}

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
	// content is not split, since a list of short lines would take many times its size.
	content string
	// separator ends a line, and count is the number of those.
	separator byte
	count     int
	// ending is the most common one, which new lines get.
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
	d.content, d.separator = content, '\n'
	if !strings.Contains(content, "\n") {
		d.separator = '\r'
	}
	counts := map[string]int{}
	for rest := content; rest != ""; d.count++ {
		line, ending := d.cutLine(rest)
		counts[ending]++
		rest = rest[len(line)+len(ending):]
	}
	d.ending = slices.MaxFunc([]string{"\n", "\r\n", "\r"}, func(a, b string) int { return counts[a] - counts[b] })
	return d, nil
}

// cutLine returns the first line of text, and its ending.
func (d *document) cutLine(text string) (line, ending string) {
	if end := strings.IndexByte(text, d.separator); end >= 0 {
		text = text[:end+1]
	}
	line = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	return line, text[len(line):]
}

// lines yields each without its ending.
func (d *document) lines(yield func(string) bool) {
	for rest := d.content; rest != ""; {
		line, ending := d.cutLine(rest)
		if !yield(line) {
			return
		}
		rest = rest[len(line)+len(ending):]
	}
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
		return d.count, chunk.Lines, nil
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
			return d.count, lines, nil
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
	// rest is the content after them.
	rest string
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
	for e.consumed < line {
		e.write(e.consume())
	}
}

func (e *editor) consume() (line, ending string) {
	line, ending = e.cutLine(e.rest)
	e.rest = e.rest[len(line)+len(ending):]
	e.consumed++
	return line, ending
}

// edit returns content with the chunks applied. The lines that stay keep their bytes.
func edit(content string, chunks []Chunk, path string) (string, error) {
	d, err := readDocument(content)
	if err != nil {
		return "", failuref("Failed to read file to update %s: %v", path, err)
	}
	return d.edit(chunks, path)
}

func (d *document) edit(chunks []Chunk, path string) (string, error) {
	e := &editor{document: d, rest: d.content}
	e.out.Grow(len(d.bom) + len(d.content) + len(d.content)/8)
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
		if at == d.count {
			appended = append(appended, lines...)
			continue
		}
		e.keepUntil(at)
		for _, line := range lines {
			switch line[0] {
			case ' ':
				e.keepUntil(e.consumed + 1)
			case '-':
				e.consume()
			default:
				e.write(line[1:], d.ending)
			}
		}
		cursor = e.consumed
	}
	e.keepUntil(d.count)
	for _, line := range appended {
		e.write(line[1:], d.ending)
	}
	if d.utf16 != nil {
		return d.utf16.NewEncoder().String(e.out.String())
	}
	return e.out.String(), nil
}

package patch

import (
	"bytes"
	"index/suffixarray"
	"iter"
	"slices"
	"strings"
)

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

// maxScans is how often an index is read from end to end before it gets a suffix array, which is costly to build.
const maxScans = 32

// An index is a document's folded lines as one text, each between two line breaks. A search that succeeds
// reads only what the patch then passes over. A search that fails reads all the rest.
type index struct {
	text []byte
	// line is where the last search began, and offset that of the break before it. No search begins earlier.
	line, offset int
	// scanned counts the bytes that searches have read.
	scanned int
	// suffixes tells, once many searches have failed, whether another would. absent holds what it has said no to.
	suffixes *suffixarray.Index
	absent   map[string]bool
}

// fold returns lines in the form of an index's text. size is room enough for them.
func fold(lines iter.Seq[string], size int, folding func(string) string) []byte {
	text := append(make([]byte, 0, size+2), '\n')
	for line := range lines {
		text = append(append(text, folding(line)...), '\n')
	}
	return text
}

// find returns the first line, at from or later, at which wanted stands, or else -1.
func (in *index) find(wanted []byte, from int) int {
	for ; in.line < from; in.line++ {
		in.offset += 1 + bytes.IndexByte(in.text[in.offset+1:], '\n')
	}
	if in.scanned > maxScans*len(in.text) && !in.has(wanted) {
		return -1
	}
	rest := in.text[in.offset:]
	at := bytes.Index(rest, wanted)
	if at < 0 {
		in.scanned += len(rest)
		return -1
	}
	in.scanned += at
	return from + bytes.Count(rest[:at], []byte("\n"))
}

// has reports whether wanted stands at in.offset or later, without reading the text.
func (in *index) has(wanted []byte) bool {
	if in.suffixes == nil {
		in.suffixes, in.absent = suffixarray.New(in.text), map[string]bool{}
	}
	// Most of the time, the first few places settle it.
	for most := 4; !in.absent[string(wanted)]; most *= 4 {
		places := in.suffixes.Lookup(wanted, most)
		in.scanned += len(places)
		if len(places) > 0 && slices.Max(places) >= in.offset {
			return true
		}
		if len(places) < most {
			in.absent[string(wanted)] = true
		}
	}
	return false
}

// find returns where the wanted lines first stand, at from or later, or else -1. From one call to the next,
// from must not fall.
func (d *document) find(wanted []string, from int, atEnd bool) int {
	for pass, folding := range foldings {
		if d.indexes[pass] == nil {
			d.indexes[pass] = &index{text: fold(d.lines, len(d.content), folding)}
		}
		in, text := d.indexes[pass], fold(slices.Values(wanted), 0, folding)
		if !atEnd {
			if line := in.find(text, from); line >= 0 {
				return line
			}
		} else if line := d.count - len(wanted); line >= from && bytes.HasSuffix(in.text, text) {
			return line
		}
	}
	return -1
}

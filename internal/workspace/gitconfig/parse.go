// Package gitconfig reads git's config files, and carries edits from one copy of such a file to another.
// It touches no file.
package gitconfig

import (
	"cmp"
	"fmt"
	"strings"
)

const byteOrderMark = "\ufeff"

// A Key is spelt as `git config --list` prints it: only its subsection can hold capitals.
type Key string

// Split returns the parts of "section.subsection.name". A part that the key lacks is "".
func (k Key) Split() (section, subsection, name string) {
	group := k.group()
	section, subsection, _ = strings.Cut(strings.TrimSuffix(group, "."), ".")
	return section, subsection, string(k[len(group):])
}

// group returns what the key's header contributes, with the last dot: "core." or "remote.origin.".
func (k Key) group() string { return string(k[:strings.LastIndexByte(string(k), '.')+1]) }

// A Setting gives a key one value.
type Setting struct {
	Key   Key
	Value string
	// IsBare says that the key stands without "=", which git reads as true.
	IsBare bool
}

type itemKind int

const (
	filler itemKind = iota // blanks and comments
	header
	entry
)

// An item is a piece of a file. The texts of all items, joined, are the file.
type item struct {
	Setting // It is set in an entry.
	kind    itemKind
	text    string
	// group is that of the header at or before the item.
	group string
	// spelling is a header's section or an entry's name, with its capitals.
	spelling   string
	startsLine bool
	// isOpen marks an entry that the file's end closed, so that more text could continue it.
	isOpen bool
}

// Parse returns the settings of a file, without following includes. If git would reject the text, the
// error says where, and the settings are a best guess in which an unreadable name is "?".
func Parse(text string) ([]Setting, error) {
	doc, err := parse(text)
	return doc.settings(), err
}

type parser struct {
	text string
	pos  int
	// atEnd says that next has run past the text.
	atEnd bool
	group string
}

func parse(text string) (doc document, err error) {
	p := parser{text: text}
	if strings.HasPrefix(text, byteOrderMark) {
		p.pos = len(byteOrderMark)
		doc = append(doc, item{text: byteOrderMark})
	}
	for p.pos < len(text) {
		start := p.pos
		it, ok := p.item()
		if !ok {
			if err == nil {
				err = fmt.Errorf("line %d is not in the syntax of git's config", 1+strings.Count(text[:start], "\n"))
			}
			p.finishLine()
		}
		it.text, it.group = text[start:p.pos], p.group
		it.startsLine = start > 0 && text[start-1] == '\n'
		doc = append(doc, it)
	}
	return doc, err
}

// next returns one character. Like git, it reads both CRLF and the end of the text as a line feed.
func (p *parser) next() byte {
	if p.pos == len(p.text) {
		p.atEnd = true
		return '\n'
	}
	if strings.HasPrefix(p.text[p.pos:], "\r\n") {
		p.pos++
	}
	p.pos++
	return p.text[p.pos-1]
}

func (p *parser) span(accepts func(byte) bool) string {
	start := p.pos
	for p.pos < len(p.text) && accepts(p.text[p.pos]) {
		p.pos++
	}
	return p.text[start:p.pos]
}

// finishLine moves to the start of a line, unless the last character ended one.
func (p *parser) finishLine() {
	if p.text[p.pos-1] != '\n' {
		p.span(func(c byte) bool { return c != '\n' })
		p.next()
	}
}

// skipEmptyRest passes the rest of the line if it holds only blanks and a comment.
func (p *parser) skipEmptyRest() bool {
	start := p.pos
	p.span(isBlank)
	if c := p.next(); c == '\n' || c == '#' || c == ';' {
		p.finishLine()
		return true
	}
	p.pos = start
	return false
}

func (p *parser) item() (it item, ok bool) {
	if p.skipEmptyRest() {
		return item{}, true
	}
	p.span(isBlank)
	if p.text[p.pos] != '[' {
		return p.entry()
	}
	p.pos++
	section := p.span(func(c byte) bool { return isKeyCharacter(c) || c == '.' })
	p.group = strings.ToLower(section) + "."
	switch c := p.next(); {
	case c == ']':
		ok = section != ""
	case isBlank(c):
		var subsection string
		subsection, ok = p.subsection()
		p.group += subsection + "."
	}
	if ok {
		p.skipEmptyRest()
	}
	section, _, _ = strings.Cut(section, ".")
	return item{kind: header, spelling: section}, ok
}

func (p *parser) subsection() (name string, ok bool) {
	p.span(isBlank)
	if p.next() != '"' {
		return "", false
	}
	var out []byte
	for c := p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return "", false
		}
		out = append(out, c)
	}
	return string(out), p.next() == ']'
}

func (p *parser) entry() (it item, ok bool) {
	name := p.span(isKeyCharacter)
	p.span(func(c byte) bool { return c == ' ' || c == '\t' })
	c := p.next()
	ok = name != "" && isLetter(name[0]) && (c == '\n' || c == '=')
	if !ok {
		name = ""
	}
	it = item{kind: entry, spelling: cmp.Or(name, "?")}
	it.Key, it.IsBare = Key(beforeNUL(p.group+strings.ToLower(it.spelling))), c != '='
	if ok && c == '=' {
		it.Value, ok = p.value()
	}
	it.isOpen = p.atEnd
	return it, ok
}

var escapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '\\': `\`, '"': `"`}

// value keeps a tab between words, as git does since 2.45. Older versions make a space of it.
func (p *parser) value() (value string, ok bool) {
	var out []byte
	kept := 0 // This is the length of out without trailing blanks.
	isQuoted, ok := false, true
	for {
		switch c := p.next(); {
		case c == '\n', !isQuoted && (c == '#' || c == ';'):
			p.finishLine()
			return beforeNUL(string(out[:kept])), ok && !isQuoted
		case !isQuoted && isBlank(c):
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			isQuoted = !isQuoted
		case c == '\\':
			c = p.next()
			meaning, isKnown := escapes[c]
			if !isKnown {
				meaning, ok = string([]byte{c}), false
			}
			out = append(out, meaning...)
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
}

// beforeNUL cuts a key or a value where git's C strings end.
func beforeNUL(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

func isBlank(c byte) bool        { return c == ' ' || c == '\t' || c == '\r' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isKeyCharacter(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }

package policy

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// curlyQuotes are what word processors and chat programs make of " and '.
const curlyQuotes = "“”„‟‘’‚‛«»"

// syntaxFault reports a parser's error, unless the cause is a character that
// looks right on the screen, which no parser's message would give away.
func syntaxFault(text []byte, offset int, format, message string) error {
	r, _ := utf8.DecodeRune(text[offset:])
	line := text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
	atLineEnd := r == '\n' || offset == len(text)
	switch {
	case len(bytes.TrimSpace(line)) == 0 && bytes.HasPrefix(text[offset:], []byte("```")):
		return faultAt(offset, "this line is a Markdown code fence; delete it and its partner")
	case strings.ContainsRune(curlyQuotes, r), atLineEnd && bytes.ContainsAny(line, curlyQuotes):
		message = `typographic quotes (“ ” ‘ ’) do not make a string; type plain ones (")`
	case r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)):
		message = "there is a no-break space or an invisible character here; delete it, or type a plain space"
	case atLineEnd && bytes.Contains(line, []byte(`\"`)):
		message = "the closing quote is missing, or a backslash escapes it; " + windowsPathHint
	}
	return faultAt(offset, "not valid %s: %s", format, message)
}

// inWord reports whether the byte at offset could be part of an unquoted string.
func inWord(text []byte, offset int) bool {
	return offset >= 0 && offset < len(text) && strings.IndexByte(" \t\n,:=#[]{}\"'", text[offset]) < 0
}

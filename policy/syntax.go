package policy

import (
	"bytes"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// syntaxFault reports a parser's error, unless the cause is a character that
// looks right on the screen, which no parser's message would give away.
func syntaxFault(text []byte, offset int, format, message string) error {
	line := text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
	atLineEnd := offset == len(text) || text[offset] == '\n'
	switch cause := textfile.ExplainLookalike(text, offset); {
	case len(bytes.TrimSpace(line)) == 0 && bytes.HasPrefix(text[offset:], []byte("```")):
		return faultAt(offset, "this line is a Markdown code fence; delete it and its partner")
	case cause != "":
		message = cause
	case atLineEnd && bytes.Contains(line, []byte(`\"`)):
		message = "the closing quote is missing, or a backslash escapes it; " + windowsPathHint
	}
	return faultAt(offset, "not valid %s: %s", format, message)
}

// inWord reports whether the byte at offset could be part of an unquoted string.
func inWord(text []byte, offset int) bool {
	return offset >= 0 && offset < len(text) && strings.IndexByte(" \t\n,:=#[]{}\"'", text[offset]) < 0
}

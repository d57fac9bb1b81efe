package shellword

import "strings"

// Length measures the word that a shell reads at the start of text, with its quotes and substitutions.
// A quote or a bracket that is never closed ends the word.
func Length(text string) int {
	at := 0
	for at < len(text) && !strings.ContainsRune(" \t\r\n;&|<>()", rune(text[at])) {
		length := partLength(text[at:], 0)
		if length < 0 {
			break
		}
		at += length
	}
	return at
}

// maxDepth bounds the nesting of quotes and substitutions.
const maxDepth = 32

// partLength measures the character, escape, quotation or substitution at the start of text. It is -1 for one
// that is not closed.
func partLength(text string, depth int) int {
	switch {
	case text[0] == '\\':
		return min(2, len(text))
	case text[0] == '\'', text[0] == '`':
		if length := strings.IndexByte(text[1:], text[0]); length >= 0 {
			return length + 2
		}
		return -1
	case text[0] == '"':
		return enclosedLength(text, 1, '"', depth)
	case strings.HasPrefix(text, "$("):
		return enclosedLength(text, 2, ')', depth)
	case strings.HasPrefix(text, "${"):
		return enclosedLength(text, 2, '}', depth)
	default:
		return 1
	}
}

// enclosedLength measures text up to and with closer, which it looks for from text[at:] on.
func enclosedLength(text string, at int, closer byte, depth int) int {
	for at < len(text) && depth < maxDepth {
		length := 1
		switch c := text[at]; {
		case c == closer:
			return at + 1
		case c == '(' && closer == ')':
			length = enclosedLength(text[at:], 1, ')', depth+1)
		case c != '\'' || closer != '"':
			length = partLength(text[at:], depth+1)
		}
		if length < 0 {
			break
		}
		at += length
	}
	return -1
}

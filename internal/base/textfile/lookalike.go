package textfile

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// curlyQuotes are what word processors and chat programs make of " and '.
const curlyQuotes = "“”„‟‘’‚‛«»"

// ExplainLookalike names the cause of a syntax error at offset, if that is a character which looks
// right on the screen. No parser's message would give that away. Otherwise it returns "".
func ExplainLookalike(text []byte, offset int) string {
	offset = max(0, min(offset, len(text)))
	r, _ := utf8.DecodeRune(text[offset:])
	line := text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
	atLineEnd := r == '\n' || offset == len(text)
	switch {
	case strings.ContainsRune(curlyQuotes, r), atLineEnd && bytes.ContainsAny(line, curlyQuotes):
		return `typographic quotes (“ ” ‘ ’) do not make a string; type plain ones (")`
	case r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)):
		return "there is a no-break space or an invisible character here; delete it, or type a plain space"
	default:
		return ""
	}
}

// WithoutCharacter returns a message of go-toml's without the character that it quotes. That is
// only the first byte of one, and may be part of a secret.
func WithoutCharacter(message string) string {
	message, _, _ = strings.Cut(message, " U+")
	return strings.TrimSuffix(strings.TrimSuffix(message, ":"), " but got")
}

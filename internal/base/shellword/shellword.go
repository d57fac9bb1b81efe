// Package shellword writes a command so that a person sees exactly what it is, and
// can paste it into a shell. It also finds the end of a word that a shell would read.
package shellword

import (
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Quote returns a word as bash would take it, with nothing in it that acts on a
// terminal. A NUL, which no argument can hold, is shown as U+FFFD.
func Quote(word string) string {
	quoted, _ := syntax.Quote(strings.ReplaceAll(word, "\x00", "\ufffd"), syntax.LangBash) // It fails only on a NUL.
	if !strings.HasSuffix(quoted, "'") && strings.ContainsFunc(word, needsSingleQuotes) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return quoted
}

// needsSingleQuotes covers what syntax.Quote, which writes for scripts, leaves open:
// history expansion at a prompt, and letters that look like a space.
func needsSingleQuotes(r rune) bool { return r == '!' || r == '^' || r > unicode.MaxASCII }

// Join quotes each of words.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

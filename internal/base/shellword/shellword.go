// Package shellword writes a command so that a person sees exactly what it is, and
// can paste it into a shell.
package shellword

import (
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// Quote returns a word as bash would take it, with nothing in it that acts on a terminal.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@%,"
	switch {
	case word != "" && strings.Trim(word, plain) == "":
		return word
	case rawtext.Printable(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	default:
		return "$'" + rawtext.Printable(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(word)) + "'"
	}
}

// Join quotes each of words.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

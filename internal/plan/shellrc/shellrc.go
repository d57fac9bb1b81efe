// Package shellrc finds out what a shell's start-up files set and read, without running them. It takes
// every line for one that runs, and knows no value that a command computes.
package shellrc

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

const (
	// maxValues bounds the files that one word stands for.
	maxValues = 256
	// maxArray bounds the bytes of an array that are read as one line.
	maxArray = 4096
)

// ignoredWords may stand before a command or an assignment.
var ignoredWords = []string{
	"if", "then", "else", "elif", "do", "and", "or", "{", "!", "builtin", "export", "declare", "typeset", "readonly",
}

// A Scanner reads start-up files in the order in which a shell would.
type Scanner struct {
	// Environ starts as the caller's, and takes on each path that is assigned.
	Environ []string
	// Dirs lists every directory that was put on PATH.
	Dirs []string
	// Source is called for each file that is sourced, and may call Scan for it. spelled is the word that names it.
	Source func(path, spelled string)

	// loops holds the words that each loop's variable goes through.
	loops map[string][]string
}

// Scan reads the text of the file at path.
func (s *Scanner) Scan(path, text string) {
	text = strings.NewReplacer("\ufeff", "", "\\\r\n", "", "\\\n", "").Replace(text)
	for _, spelling := range ownDirSpellings {
		text = strings.ReplaceAll(text, spelling, filepath.Dir(path))
	}
	array := ""
	for line := range strings.Lines(text) {
		// The items of an array may each have a line.
		if start := strings.LastIndex(line, "=("); array != "" || start >= 0 && !strings.Contains(line[start:], ")") {
			items, _, _ := strings.Cut(line, "#")
			array += strings.TrimSpace(items) + " "
			if !strings.HasSuffix(array, ") ") && len(array) < maxArray {
				continue
			}
			line, array = array, ""
		}
		// Only a line that names a path or a variable, or starts a loop, can matter.
		if strings.ContainsAny(line, "/$~") || strings.Contains(line, "for ") {
			for _, words := range commands(line) {
				s.apply(words)
			}
		}
	}
}

// ownDirSpellings are the usual ways for a script to name its own directory.
var ownDirSpellings = []string{
	`$(dirname "${BASH_SOURCE[0]}")`, `$(dirname "$BASH_SOURCE")`, "${BASH_SOURCE%/*}", "${BASH_SOURCE[0]%/*}",
	"${0:A:h}", "${0:a:h}", "${0:h}",
}

// commands splits a line into its commands, and each into its words. The items of an array that is
// assigned count as words of the assignment's command.
func commands(line string) (all [][]string) {
	var words []string
	for line = strings.TrimSpace(line); line != "" && line[0] != '#'; line = strings.TrimSpace(line) {
		length := shellword.Length(line)
		opensArray := line[0] == '(' && len(words) > 0 && strings.HasSuffix(words[len(words)-1], "=")
		switch {
		case length > 0:
			words = append(words, line[:length])
		case !opensArray:
			all = append(all, words)
			words = nil
		}
		line = line[max(length, 1):]
	}
	return append(all, words)
}

func (s *Scanner) apply(words []string) {
	words = slices.DeleteFunc(words, func(word string) bool { return word[0] == '-' })
	for len(words) > 0 && slices.Contains(ignoredWords, words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	switch verb, args := strings.TrimPrefix(words[0], `\`), words[1:]; {
	case len(args) > 0 && isSourceVerb(verb):
		for _, path := range s.files(args[0]) {
			s.Source(path, args[0])
		}
	case verb == "for" && len(args) > 2:
		if s.loops == nil {
			s.loops = map[string][]string{}
		}
		s.loops[args[0]] = args[2:]
	case verb == "set" && len(args) > 1:
		s.assign(args[0], args[1:])
	case strings.HasSuffix(verb, "="):
		s.assign(strings.TrimRight(verb, "+="), args)
	case isPathVerb(verb):
		s.assign("PATH", args)
	default:
		for _, word := range words {
			name, value, assigns := strings.Cut(word, "=")
			if !assigns {
				return
			}
			s.assign(strings.TrimSuffix(name, "+"), []string{value})
		}
	}
}

// isSourceVerb also goes by the usual names of a user's own function, such as source_if_exists.
func isSourceVerb(verb string) bool {
	return slices.Contains([]string{".", "src", "include", "load"}, verb) ||
		strings.Contains(verb, "source") && !strings.Contains(verb, "=")
}

// isPathVerb likewise takes fish_add_path, pathadd and prepend_path for what they sound like.
func isPathVerb(verb string) bool {
	verb = strings.ToLower(verb)
	adds := func(word string) bool { return strings.Contains(verb, word) }
	return adds("path") && !adds("=") && slices.ContainsFunc([]string{"add", "pend", "munge"}, adds)
}

func (s *Scanner) assign(name string, words []string) {
	if strings.EqualFold(name, "PATH") || name == "fish_user_paths" {
		for _, word := range words {
			s.addDirs(word)
		}
		return
	}
	if len(words) != 1 || !mayBePath(words[0]) {
		return
	}
	if value := strings.Join(s.expand(words[0]), " "); filepath.IsAbs(value) {
		s.Environ = env.Set(s.Environ, name, value)
	}
}

// mayBePath spares most values their expansion.
func mayBePath(word string) bool {
	word = strings.TrimLeft(word, `"'`)
	return word != "" && strings.ContainsRune("/$~", rune(word[0])) && !strings.ContainsAny(word, "\\(`")
}

func (s *Scanner) addDirs(word string) {
	for _, dir := range filepath.SplitList(strings.Join(s.values(word), string(filepath.ListSeparator))) {
		// In an assignment, a tilde after a colon counts too.
		if rest, found := strings.CutPrefix(dir, "~/"); found {
			dir = filepath.Join(env.Get(s.Environ, "HOME"), rest)
		}
		if filepath.IsAbs(dir) && !slices.Contains(s.Dirs, dir) {
			s.Dirs = append(s.Dirs, dir)
		}
	}
}

// expand returns the fields of a word, or none if a command computes it. PATH counts as empty, since
// what it holds is known. more holds further variables.
func (s *Scanner) expand(word string, more ...string) []string {
	fields, _ := shell.Fields(word, func(name string) string {
		if name == "PATH" || name == "IFS" {
			return ""
		}
		return cmp.Or(env.Get(more, name), env.Get(s.Environ, name))
	})
	return fields
}

// values is expand for every turn of a loop whose variable the word has.
func (s *Scanner) values(word string) (all []string) {
	for name, items := range s.loops {
		if !usesVariable(word, name) {
			continue
		}
		for _, item := range items {
			for _, value := range s.expand(item) {
				all = append(all, s.expand(word, name+"="+value)...)
			}
		}
		return all[:min(len(all), maxValues)]
	}
	return s.expand(word)
}

func usesVariable(word, name string) (uses bool) {
	os.Expand(word, func(used string) string {
		uses = uses || used == name
		return ""
	})
	return uses
}

// files returns the absolute paths that a word stands for.
func (s *Scanner) files(word string) (found []string) {
	for _, field := range s.values(word) {
		if filepath.IsAbs(field) {
			matches, _ := filepath.Glob(field) // A pattern that only the shell knows matches nothing.
			found = append(found, matches...)
		}
	}
	return found[:min(len(found), maxValues)]
}

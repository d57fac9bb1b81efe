// Package shellrc finds out what a shell's start-up files set and read, without running them. It takes
// every line for one that runs, and knows no value that a command computes.
package shellrc

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

// maxValues bounds the files that one word stands for.
const maxValues = 256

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

// Scan reads one file.
func (s *Scanner) Scan(text string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		// Only a line that names a path or a variable can matter.
		if strings.ContainsAny(line, "/$~") {
			for _, words := range commands(line) {
				s.apply(words)
			}
		}
	}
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
	case (verb == "source" || verb == ".") && len(args) > 0:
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
	case verb == "fish_add_path":
		s.assign("PATH", args)
	case strings.HasSuffix(verb, "="):
		s.assign(strings.TrimRight(verb, "+="), args)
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
	return word != "" && strings.Contains("/$~", word[:1]) && !strings.ContainsAny(word, "\\(`")
}

func (s *Scanner) addDirs(word string) {
	for _, dir := range filepath.SplitList(strings.Join(s.expand(word), " ")) {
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
// what it holds is known.
func (s *Scanner) expand(word string) []string {
	fields, _ := shell.Fields(word, func(name string) string {
		if name == "PATH" || name == "IFS" {
			return ""
		}
		return env.Get(s.Environ, name)
	})
	return fields
}

// files returns the absolute paths that a word stands for.
func (s *Scanner) files(word string) (found []string) {
	words, isLoopVariable := s.loops[strings.Trim(word, `"${}`)]
	if !isLoopVariable {
		words = []string{word}
	}
	for _, word := range words {
		for _, field := range s.expand(word) {
			matches, _ := filepath.Glob(field) // A pattern that only the shell knows matches nothing.
			found = append(found, matches...)
		}
	}
	found = slices.DeleteFunc(found, func(path string) bool { return !filepath.IsAbs(path) })
	return found[:min(len(found), maxValues)]
}

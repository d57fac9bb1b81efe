// Package glob matches many patterns in one walk of a tree.
package glob

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

const special = `*?[{`

const (
	// maxLength bounds a pattern, in bytes.
	maxLength = 4096
	// maxSpellings bounds the names that the braces in one segment stand for.
	maxSpellings = 4096
)

// IsPattern reports whether text is more than a path.
func IsPattern(text string) bool { return strings.ContainsAny(text, special) }

// IsNamePattern reports whether text is a pattern for one name, with no directory in it.
func IsNamePattern(text string) bool {
	return IsPattern(text) && !strings.Contains(filepath.ToSlash(text), "/")
}

// A Pattern is a glob beneath a directory. "**" stands for any number of directories,
// and a wildcard matches a leading dot too.
type Pattern struct {
	Base     string
	segments []segment
}

type segment struct {
	text string
	// literals are text with its brackets, and then its braces too, taken as they are written.
	// Frameworks have folders called [id] or {{name}}, and a denial that missed those would deny nothing.
	literals []string
	// A match starts with prefix and ends with suffix, which is far cheaper to test.
	prefix, suffix string
}

// Parse reads a pattern that starts at base. Its leading plain names join Base.
// An ending that matches all of a directory, such as "/**", stands for the directory.
func Parse(base, text string) (Pattern, error) {
	p := Pattern{Base: base}
	if len(text) > maxLength {
		return p, fmt.Errorf("a glob may have %d bytes", maxLength)
	}
	for name := range strings.SplitSeq(filepath.ToSlash(text), "/") {
		switch {
		case name == "" || name == ".":
		case len(p.segments) == 0 && !strings.ContainsAny(name, special+`\`):
			p.Base = paths.Anchor("./"+name, p.Base)
		case name == "..":
			return p, errors.New(`".." cannot follow a wildcard`)
		case !doublestar.ValidatePattern(name):
			return p, fmt.Errorf("%q is not a valid pattern; close each [ and { before the next /", name)
		case spellings(name) > maxSpellings:
			return p, fmt.Errorf("its braces stand for more than %d names; write several globs", maxSpellings)
		default:
			p.segments = append(p.segments, newSegment(name))
		}
	}
	if p.endsIn("*") {
		p.segments = p.segments[:len(p.segments)-1]
	}
	for p.endsIn("**") {
		p.segments = p.segments[:len(p.segments)-1]
	}
	return p, nil
}

func newSegment(text string) segment {
	s := segment{text: text, prefix: text}
	if first := strings.IndexAny(text, special+`\`); first >= 0 {
		s.prefix = text[:first]
		s.suffix = text[strings.LastIndexAny(text, special+`]}\`)+1:]
	}
	// One who has written a backslash has said what is literal.
	if strings.Contains(text, `\`) {
		return s
	}
	for _, pair := range []string{"[]", "{}"} {
		if strings.Contains(text, pair[:1]) {
			text = strings.NewReplacer(pair[:1], `\`+pair[:1], pair[1:], `\`+pair[1:]).Replace(text)
			s.literals = append(s.literals, text)
		}
	}
	return s
}

// spellings estimates how many names the braces in name stand for, each of which a match may try.
// It errs on the high side, and stops counting past the limit.
func spellings(name string) int {
	count := 1
	for _, group := range strings.Split(name, "{")[1:] {
		count *= max(2, strings.Count(group, ",")+1)
		if count > maxSpellings {
			break
		}
	}
	return count
}

func (p *Pattern) endsIn(text string) bool {
	return len(p.segments) > 0 && p.segments[len(p.segments)-1].text == text
}

func (s *segment) matches(name string) bool {
	isMatch := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }
	return strings.HasPrefix(name, s.prefix) && strings.HasSuffix(name, s.suffix) &&
		(isMatch(s.text) || slices.ContainsFunc(s.literals, isMatch))
}

// A Match is a path that a pattern matched. Nothing beneath it is listed for
// that pattern.
type Match struct {
	Path string
	// Pattern indexes the patterns that Walk was given.
	Pattern int
	// Closed marks a directory that might hold a match, but could not be listed, or lies too deep for a rule
	// to name what is in it.
	Closed bool
}

// A cursor is a pattern and how many of its segments have been matched. In a list, a
// pattern's cursors stand together, in rising order.
type cursor struct{ pattern, at int }

type walker struct {
	patterns []Pattern
	skip     func(dir string) bool
	// waiting holds the patterns whose Base has not been reached.
	waiting map[string][]int
	matches []Match
	// A file's name can match only if its first byte is in starts, or its last in
	// ends. That spares most names every test, however many patterns there are.
	starts, ends [256]bool
}

// admit adds a pattern's last segment to starts or ends.
func (w *walker) admit(s segment) {
	switch {
	case s.suffix != "":
		w.ends[s.suffix[len(s.suffix)-1]] = true
	case s.prefix != "":
		w.starts[s.prefix[0]] = true
	default:
		for i := range w.starts {
			w.starts[i] = true
		}
	}
}

// Walk lists each directory once, however many patterns look into it. Each Base
// must be a real path. It follows no link, and enters no directory that skip names.
func Walk(patterns []Pattern, skip func(dir string) bool) []Match {
	w := &walker{patterns: patterns, skip: skip, waiting: map[string][]int{}}
	for i, p := range patterns {
		w.waiting[p.Base] = append(w.waiting[p.Base], i)
		if len(p.segments) > 0 {
			w.admit(p.segments[len(p.segments)-1])
		}
	}
	// Outer bases first: their walk picks up those that it passes.
	for _, base := range slices.Sorted(maps.Keys(w.waiting)) {
		w.visit(base, nil)
	}
	return w.matches
}

func (w *walker) visit(dir string, cursors []cursor) {
	for _, i := range w.waiting[dir] {
		if len(w.patterns[i].segments) == 0 {
			w.matches = append(w.matches, Match{Path: dir, Pattern: i})
		} else {
			cursors = append(cursors, cursor{pattern: i})
		}
	}
	delete(w.waiting, dir)
	if len(cursors) == 0 || w.skip(dir) {
		return
	}
	cursors = w.expand(cursors)
	entries, err := list(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		for _, c := range cursors {
			w.matches = append(w.matches, Match{Path: dir, Pattern: c.pattern, Closed: true})
		}
		return
	}
	tests := make([]*segment, len(cursors))
	for i, c := range cursors {
		tests[i] = &w.patterns[c.pattern].segments[c.at]
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() || w.starts[name[0]] || w.ends[name[len(name)-1]] {
			w.step(dir, entry, cursors, tests)
		}
	}
}

// expand lets each "**" match nothing.
func (w *walker) expand(cursors []cursor) (expanded []cursor) {
	for _, c := range cursors {
		expanded = add(expanded, c)
		for w.patterns[c.pattern].segments[c.at].text == "**" {
			c.at++
			expanded = add(expanded, c)
		}
	}
	return expanded
}

// add appends a cursor unless it is in the list already.
func add(cursors []cursor, c cursor) []cursor {
	if last := len(cursors) - 1; last >= 0 && cursors[last].pattern == c.pattern && cursors[last].at >= c.at {
		return cursors
	}
	return append(cursors, c)
}

// step advances the cursors over one entry of dir. tests holds the segment that each cursor is at.
func (w *walker) step(dir string, entry fs.DirEntry, cursors []cursor, tests []*segment) {
	name, isDir := entry.Name(), entry.IsDir()
	var inside []cursor
	for i, test := range tests {
		next := cursors[i]
		if test.text != "**" {
			if !test.matches(name) {
				continue
			}
			next.at++
		}
		if next.at == len(w.patterns[next.pattern].segments) {
			// The pattern has matched, so it need not look inside.
			for len(inside) > 0 && inside[len(inside)-1].pattern == next.pattern {
				inside = inside[:len(inside)-1]
			}
			w.matches = append(w.matches, Match{Path: filepath.Join(dir, name), Pattern: next.pattern})
		} else if isDir {
			inside = add(inside, next)
		}
	}
	if len(inside) > 0 {
		w.visit(filepath.Join(dir, name), inside)
	}
}

// maxDirLength leaves room, below the system's limit on a path, for one more name, and on Linux for a sandbox's root.
var maxDirLength = cmp.Or(map[string]int{"darwin": 1024 - 257, "windows": 32767 - 257}[runtime.GOOS], 4096-1024)

// list also fails for a directory that can be read but not entered.
func list(dir string) ([]fs.DirEntry, error) {
	if len(dir) > maxDirLength {
		return nil, syscall.ENAMETOOLONG
	}
	file, err := os.Open(dir + string(filepath.Separator) + ".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadDir(-1)
}

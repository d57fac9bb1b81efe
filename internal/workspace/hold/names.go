package hold

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const separator = string(filepath.Separator)

// A nameTable has the tables of package defaults in a form that is quick to ask.
type nameTable struct {
	// settings holds the ProjectGuards, and inside those of two segments, by their first.
	settings map[string]bool
	inside   map[string][]string
	// patterns holds the ProjectGuardPatterns, by their extension.
	patterns map[string][]string
	// spellings holds each name that matters, by its folded form.
	spellings map[string]string
}

var names = sync.OnceValue(func() nameTable {
	t := nameTable{
		settings: map[string]bool{}, inside: map[string][]string{}, patterns: map[string][]string{},
		spellings: map[string]string{},
	}
	known := []string{".git", "index", "HEAD", "objects", "refs"}
	for _, guard := range defaults.ProjectGuards {
		t.settings[filepath.FromSlash(guard.Path)] = true
		if first, second, hasTwo := strings.Cut(guard.Path, "/"); hasTwo {
			t.inside[first] = append(t.inside[first], second)
		}
		known = append(known, strings.Split(guard.Path, "/")...)
	}
	for _, guard := range defaults.ProjectGuardPatterns {
		extension := filepath.Ext(guard.Path)
		t.patterns[extension] = append(t.patterns[extension], filepath.FromSlash(guard.Path))
	}
	for file := range gitFiles {
		known = append(known, strings.Split(file, "/")...)
	}
	for _, name := range known {
		t.spellings[fold(name)] = name
	}
	return t
})

// fold gives the same to two names that differ only in case.
func fold(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// respell returns a path with the names that matter as the tables have them, where the file system takes
// both spellings for one. more holds further such names, by their folded form.
func respell(path, root string, more map[string]string) string {
	spelled := root
	for name := range strings.FieldsFuncSeq(path[len(root):], func(r rune) bool { return r == filepath.Separator }) {
		folded := fold(name)
		usual := names().spellings[folded]
		if usual == "" {
			usual = more[folded]
		}
		if usual == "" && names().patterns[filepath.Ext(folded)] != nil {
			usual = folded
		}
		if usual != "" && usual != name && isSameFile(tree.Join(spelled, name), tree.Join(spelled, usual)) {
			name = usual
		}
		spelled = tree.Join(spelled, name)
	}
	return spelled
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Lstat(a)
	second, secondErr := os.Lstat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// findSetting returns the outermost of the ProjectGuards that is or holds path, and the directory whose setting
// that is. It looks only for those that end beneath root, since the user has named any other.
func findSetting(path, root string) (project, setting string, found bool) {
	if root == "" || path == root {
		return "", "", false
	}
	t := names()
	previous := len(tree.Join(paths.Parent(root), ""))
	for start := len(tree.Join(root, "")); start < len(path); {
		name, rest, _ := strings.Cut(path[start:], separator)
		end := start + len(name)
		for _, from := range []int{previous, start} {
			if t.isSetting(path[from:end], rest) {
				return paths.Parent(path[:from+1]), path[:end], true
			}
		}
		previous, start = start, end+1
	}
	return "", "", false
}

// isSetting judges one or two segments, which rest follows.
func (t nameTable) isSetting(segments, rest string) bool {
	if t.settings[segments] {
		return !paths.Within(rest, "worktrees") || !slices.Contains(defaults.WorktreeHolders, segments)
	}
	return rest == "" && slices.ContainsFunc(t.patterns[filepath.Ext(segments)], func(pattern string) bool {
		matches, _ := filepath.Match(pattern, segments) // The patterns are well-formed.
		return matches
	})
}

// mayCount goes by names alone, for a caller that knows no run's rules.
func mayCount(path string) bool {
	_, _, isSetting := findSetting(path, filepath.VolumeName(path)+separator)
	name, dir := filepath.Base(path), filepath.Base(paths.Parent(path))
	return isSetting || isDotGit(path) || slices.Contains(defaults.GitHooks, name) || strings.HasSuffix(dir, "hooks") ||
		gitFiles[name] != ordinary || gitFiles[dir+"/"+name] != ordinary
}

func isDotGit(path string) bool { return filepath.Base(path) == ".git" }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

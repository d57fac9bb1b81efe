package policy

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// windowsPathHint is the remedy for a backslash that was taken for an escape.
const windowsPathHint = `in a Windows path write \\ or /`

// checkPath refuses the typing mistakes that would put a rule on a path that nobody meant.
func checkPath(path string) error {
	switch {
	case strings.TrimSpace(path) == "":
		return errors.New("a path is empty")
	case strings.ContainsFunc(path, unicode.IsControl):
		// "C:\temp\new" is well formed, but holds a tab and a line break.
		return fmt.Errorf("%.80q holds a control character; a backslash starts an escape, so %s", path, windowsPathHint)
	case strings.TrimSpace(path) != path:
		return fmt.Errorf("%.80q starts or ends with a blank; delete it, "+
			"or if it is meant, put ./ before it or / after it", path)
	case strings.Contains(path, "”,") && strings.Contains(path, "“"):
		return fmt.Errorf(`%.80q is one path, since typographic quotes do not end a string; type plain ones (")`, path)
	}
	return nil
}

// checkName allows more than a shell does, as in "ProgramFiles(x86)", but not
// what marks an assignment, a reference, a pattern or a list.
func checkName(name string) error {
	stray := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) || strings.ContainsRune("=$*?,", r) }
	if name == "" || strings.ContainsFunc(name, stray) {
		return fmt.Errorf("%s is not the name of one variable, such as NPM_TOKEN", showKey(name))
	}
	return nil
}

func checkVariable(value string) error {
	if strings.ContainsRune(value, 0) {
		return errors.New("a value cannot hold a NUL character")
	}
	// A value may hold a tab or a line break, but hardly right after a drive.
	hasDrive := len(value) > 3 && 'C' <= value[0] && value[0] <= 'Z' && value[1] == ':'
	if hasDrive && value[2] < ' ' && 'a' <= value[3] && value[3] <= 'z' {
		return errors.New("a backslash starts an escape, so " + windowsPathHint)
	}
	return nil
}

// looksLikeList reports whether text has a comma outside a glob's braces.
func looksLikeList(text string) bool {
	depth := 0
	for _, r := range text {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && depth <= 0:
			return true
		}
	}
	return false
}

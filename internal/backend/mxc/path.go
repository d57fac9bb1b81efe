package mxc

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// clean returns the one form of an absolute Windows path. path/filepath knows
// those only on Windows.
func (h host) clean(path string) (string, error) {
	if !utf8.ValidString(path) {
		return "", fmt.Errorf("the path %q is not Unicode", path)
	}
	if h.preview && strings.HasPrefix(path, "/") && !strings.Contains(path, `"`) {
		return path, nil
	}
	plain := strings.ReplaceAll(path, "/", `\`)
	if strings.HasPrefix(fold(plain), `\\?\UNC\`) {
		plain = `\\` + plain[len(`\\?\UNC\`):]
	}
	plain = strings.TrimPrefix(plain, `\\?\`)
	names := strings.FieldsFunc(plain, func(r rune) bool { return r == '\\' })
	var root string
	var checked []string
	switch {
	case len(plain) > 2 && plain[1:3] == `:\` && 'a' <= plain[0]|0x20 && plain[0]|0x20 <= 'z':
		root = fold(plain[:3])
		names = names[1:]
		checked = names
	case strings.HasPrefix(plain, `\\`) && len(names) >= 2:
		root = `\\` + names[0] + `\` + names[1] + `\`
		checked = names
		names = names[2:]
	default:
		return "", fmt.Errorf("the path %q starts with neither a drive nor a share", path)
	}
	if i := slices.IndexFunc(checked, isAlias); i >= 0 {
		return "", fmt.Errorf("in the path %q, Windows takes %q for a device, a stream or another name",
			path, checked[i])
	}
	return root + strings.Join(names, `\`), nil
}

// isAlias reports whether Windows takes a name for something other than a file of that name.
func isAlias(name string) bool {
	upper := fold(name)
	numbered := len(upper) == 4 && (upper[:3] == "COM" || upper[:3] == "LPT") && '1' <= upper[3] && upper[3] <= '9'
	isDevice := numbered || slices.Contains([]string{"CON", "PRN", "AUX", "NUL"}, upper)
	return isDevice || strings.TrimRight(name, ". ") != name ||
		strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) })
}

// fold makes equal what Windows takes for equal. A preview's paths stay as they are.
func fold(path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return strings.ToUpper(path)
}

func separatorOf(path string) string {
	if strings.HasPrefix(path, "/") {
		return "/"
	}
	return `\`
}

func join(dir, name string) string {
	return strings.TrimSuffix(dir, separatorOf(dir)) + separatorOf(dir) + name
}

// ancestors lists the directories above a clean path, innermost first. Only a root ends in a separator.
func ancestors(path string) (dirs []string) {
	separator := separatorOf(path)
	separatorsInRoot := 1
	if strings.HasPrefix(path, `\\`) {
		separatorsInRoot = 4
	}
	for !strings.HasSuffix(path, separator) {
		path = path[:strings.LastIndex(path, separator)+1]
		if strings.Count(path, separator) > separatorsInRoot {
			path = path[:len(path)-1]
		}
		dirs = append(dirs, path)
	}
	return dirs
}

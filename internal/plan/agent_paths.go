package plan

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/folder"
	"github.com/cordon-sandbox/cordon/internal/agent/settings"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// This file follows the paths in the user's files for an agent. Left alone, they would lead into the closed home,
// and a hook that cannot start blocks nothing.

// scriptExtensions mark a program that an interpreter is given.
var scriptExtensions = []string{".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"}

// homeSpellings returns the ways in which settings write the home directory.
func (l *copyList) homeSpellings() []string {
	return []string{l.host.Home, "~", "$HOME", "${HOME}", `"$HOME"`, `\"$HOME\"`}
}

// addScripts brings along the scripts that the settings run.
func (l *copyList) addScripts() error {
	var named []string
	l.visitSettings(func(file agentFile, leaf settings.Leaf) {
		if !file.isWritable && leaf.IsCommand() {
			named = append(named, l.pathsInHome(leaf.Value)...)
		}
	})
	for _, path := range slices.DeleteFunc(named, func(path string) bool { return !isScript(path) }) {
		if err := l.addNamed(path); err != nil {
			return err
		}
		if err := l.addScriptsBeside(path); err != nil {
			return err
		}
	}
	return nil
}

// addScriptsBeside adds what a script in the agent's own directory may load. Elsewhere, its neighbours are the user's.
func (l *copyList) addScriptsBeside(script string) error {
	dir := filepath.Dir(script)
	if l.dir == "" || l.dir == l.host.Home || !paths.Within(dir, l.dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // The script itself may still be readable.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); isScript(path) {
			if err := l.addNamed(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// pathsInHome returns the words of a command line that are such paths.
func (l *copyList) pathsInHome(command string) (found []string) {
	for _, home := range l.homeSpellings() {
		command = strings.ReplaceAll(command, home+"/", "~/")
	}
	isSeparator := func(c rune) bool { return strings.ContainsRune(" \t\n\"';&|()<>=", c) }
	for word := range strings.FieldsFuncSeq(command, isSeparator) {
		if strings.HasPrefix(word, "~/") {
			found = append(found, l.host.Path(word))
		}
	}
	return found
}

// isScript tells a program from the data, and the keys, that a command line may also name.
func isScript(path string) bool {
	file, err := untrusted.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > folder.MaxFileSize {
		return false
	}
	start := make([]byte, 2)
	_, _ = io.ReadFull(file, start) // A shorter file starts with no "#!".
	return string(start) == "#!" || slices.Contains(scriptExtensions, filepath.Ext(path))
}

// addImports brings along the pages that the instructions take in, as with @docs/style.md, and those that these do.
func (l *copyList) addImports() error {
	pages := slices.DeleteFunc(slices.Clone(l.files), func(file folder.File) bool {
		return !slices.Contains(l.agent.program.Instructions, file.Name)
	})
	for len(pages) > 0 {
		known := len(l.files)
		for _, path := range l.importsOf(pages[0]) {
			if err := l.addNamed(path); err != nil {
				return err
			}
		}
		pages = append(pages[1:], l.files[known:]...)
	}
	return nil
}

// importsOf returns none for a page that a command can write.
func (l *copyList) importsOf(page folder.File) (found []string) {
	if l.rules.at(page.Source).Access == Write {
		return nil
	}
	text, _ := readLarge(page.Source) // Copying it reports the error.
	for word := range strings.FieldsSeq(text) {
		path, isImport := strings.CutPrefix(strings.TrimRight(word, ".,;:)"), "@")
		if !isImport || filepath.Ext(path) != ".md" {
			continue
		}
		if paths.StartsAtHome(path) {
			path = l.host.Path(path)
		}
		found = append(found, paths.Anchor(path, filepath.Dir(l.originalOf(page.Name))))
	}
	return found
}

// homeCopies is the directory, in an agent's own, for the files from the rest of home.
const homeCopies = "from-home/"

// originalOf returns the path by which the user knows a copied file.
func (l *copyList) originalOf(name string) string {
	if rest, isFromHome := strings.CutPrefix(name, homeCopies); isFromHome {
		return filepath.Join(l.host.Home, rest)
	}
	return filepath.Join(l.dir, name)
}

// addNamed adds a file in home, unless the sandbox has it in its place or among the copies.
func (l *copyList) addNamed(path string) error {
	path = filepath.Clean(path)
	loc, err := hostfs.LocateExisting(path)
	if err != nil || !loc.Info.Mode().IsRegular() {
		return nil //nolint:nilerr // It is of no use on the host either.
	}
	for root := range l.roots {
		if paths.Within(path, root) {
			return nil
		}
	}
	base, prefix := l.dir, ""
	if l.dir == "" || !paths.Within(path, l.dir) {
		base, prefix = l.host.Home, homeCopies
	}
	rest, err := filepath.Rel(base, path)
	// The agent's own directory is moved, so a relative path there needs the copy even if the original is open.
	isOpen := !l.rules.at(loc.Path).Hides() && (prefix != "" || l.dir == l.host.Home)
	if err != nil || !filepath.IsLocal(rest) || isOpen {
		return nil //nolint:nilerr // It is not in home.
	}
	return l.addRoot(prefix+filepath.ToSlash(rest), path)
}

// movedPaths leads the paths of the user's files, such as a hook's script, to their copies.
func (l *copyList) movedPaths() *strings.Replacer {
	var pairs []string
	// Of two paths that start alike, the longer must be tried first.
	for _, source := range slices.Backward(slices.Sorted(maps.Keys(l.roots))) {
		homes := []string{""}
		rest, isInHome := strings.CutPrefix(source, l.host.Home+"/")
		if isInHome {
			homes, rest = l.homeSpellings(), "/"+rest
		}
		for _, home := range homes {
			if dir := l.copiesFrom(home); dir != "" {
				old := home + rest
				// In a permission rule such as Read(PATH), an absolute path has another syntax.
				pairs = append(pairs, "Read("+old, "Read("+old, "Edit("+old, "Edit("+old, old, dir+"/"+l.roots[source])
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// copiesFrom spells the directory of the copies for a path that started with home, or returns "". Quotes and escapes
// differ from place to place, so where the real path would need them, the user's own spelling of home stays.
func (l *copyList) copiesFrom(home string) string {
	const needsQuotes = " \t\n\"'\\$`"
	files := filepath.ToSlash(l.plan.Agent.Folder.Files())
	if !strings.ContainsAny(files, needsQuotes) {
		return files
	}
	rest, isInHome := strings.CutPrefix(files, filepath.ToSlash(l.host.Home)+"/")
	if !isInHome || home == "" || strings.ContainsAny(rest, needsQuotes) {
		return ""
	}
	return home + "/" + rest
}

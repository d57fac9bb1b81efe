package folder

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/settings"
	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

const formatVersion = 1

// A Folder is the path of the directory that holds all of the above.
type Folder string

// Files returns the agent's own directory.
func (f Folder) Files() string { return filepath.Join(string(f), "files") }

// Browser returns the program that opens a login page.
func (f Folder) Browser() string { return filepath.Join(string(f), "bin", "xdg-open") }

func (f Folder) manifest() string { return filepath.Join(string(f), "copied.json") }

// A File is one of the user's that comes along.
type File struct {
	// Name has slashes, and starts at the agent's directory.
	Name string
	// Source is the real path of the original. If it is empty, Text is the content.
	Source string
	Text   string
	// Stamp changes whenever the original does.
	Stamp        string
	IsExecutable bool
	// Fixed lists, with dots, the settings to which the agent's additions do not last.
	Fixed []string
}

// Contents are what a Folder is given at each start.
type Contents struct {
	Workspace string
	Files     []File
	// Clean takes the keys out of a file that has a Source, or that lies in Seed.
	Clean func(name, content string) string
	// Seed, if it exists, is a directory that a new Folder starts as a copy of.
	Seed string
	// Browser is the text of that program, or empty for none.
	Browser string
}

type manifest struct {
	Version   int               `json:"version"`
	Workspace rawtext.String    `json:"workspace"`
	Files     map[string]copied `json:"files"`
}

// copied describes the content that a File had at the last start.
type copied struct {
	Stamp string `json:"stamp,omitempty"`
	Size  int    `json:"size"`
	Sum   string `json:"sum"`
	// Text is kept for settings that are merged.
	Text string `json:"text,omitempty"`
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// appended returns what the agent has added to the end of the copy, and whether it has changed nothing else.
func (c copied) appended(own string) (text string, isIntact bool) {
	if c.Size < 0 || len(own) < c.Size || sum(own[:c.Size]) != c.Sum {
		return "", false
	}
	return own[c.Size:], true
}

// Sync makes the Folder if it is new, and brings the user's files up to date in it. What the agent has added stays:
// new files, new settings, and text at the end of a file. Whatever else it has done to the user's is taken back.
func (f Folder) Sync(c Contents) error {
	lock, err := state.LockNew(string(f), state.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	var before manifest
	data, _ := os.ReadFile(f.manifest()) // Without one, nothing counts as copied.
	if json.Unmarshal(data, &before) == nil && before.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote %s; upgrade, or remove it", f)
	}
	if err := errors.Join(f.make(c), f.writeBrowser(c.Browser)); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.Files())
	if err != nil {
		return err
	}
	defer root.Close()
	after := manifest{Version: formatVersion, Workspace: rawtext.String(c.Workspace), Files: map[string]copied{}}
	for _, file := range c.Files {
		if after.Files[file.Name], err = update(root, file, before.Files[file.Name], c.Clean); err != nil {
			return err
		}
	}
	for name, last := range before.Files {
		if _, isKept := after.Files[name]; !isKept {
			if err := withdraw(root, name, last); err != nil {
				return err
			}
		}
	}
	if next, _ := json.Marshal(after); string(next) != string(data) { // A manifest always has a form.
		return outfile.WriteAtomically(f.manifest(), next, 0o600)
	}
	return nil
}

func (f Folder) writeBrowser(text string) error {
	if old, _ := os.ReadFile(f.Browser()); text == "" || string(old) == text { // At first there is none.
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.Browser()), 0o700); err != nil {
		return err
	}
	return outfile.WriteAtomically(f.Browser(), []byte(text), 0o700)
}

func update(root *os.Root, file File, last copied, clean func(name, content string) string) (copied, error) {
	own, ownErr := read(root, file.Name)
	// A hook that has lost its mode would silently stop running.
	info, statErr := root.Lstat(file.Name)
	isUsable := errors.Join(ownErr, statErr) == nil && info.Mode().IsRegular() &&
		(!file.IsExecutable || info.Mode()&0o100 != 0)
	added, isIntact := last.appended(own)
	content := file.Text
	if file.Source != "" {
		if isIntact && isUsable && file.Stamp == last.Stamp && (added == "" || isProse(file.Name)) {
			return last, nil
		}
		original, err := readOriginal(file.Source)
		if err != nil {
			return last, err
		}
		content = clean(file.Name, original)
	}
	next := copied{Stamp: file.Stamp, Size: len(content), Sum: sum(content)}
	switch {
	case file.Source == "" && settings.IsTree(file.Name):
		next.Text = content
		content = merge(file.Name, last.Text, own, content, file.Fixed...)
	case isProse(file.Name) && added != "":
		content = strings.TrimSuffix(content, "\n") + "\n" + added
	}
	if content == own && isUsable && next.Stamp == last.Stamp {
		return next, nil
	}
	return next, write(root, file.Name, content, file.IsExecutable)
}

// isProse reports whether a file holds notes or rules, to which agents add as they work.
func isProse(name string) bool { return path.Ext(name) == ".md" || path.Ext(name) == ".rules" }

func readOriginal(source string) (string, error) {
	file, err := untrusted.Open(source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readAll(file)
}

// merge returns the user's settings with the agent's additions. It rewrites neither text without need.
func merge(name, before, own, users string, fixed ...string) string {
	parse := func(text string) *settings.Table {
		table, _ := settings.Parse(name, text) // What cannot be parsed cannot be merged.
		return table
	}
	ownTable, usersTable := parse(own), parse(users)
	if own == before || ownTable == nil || usersTable == nil {
		return users
	}
	ownText := ownTable.Format(name)
	for _, dotted := range fixed {
		ownTable.DeleteAt(strings.Split(dotted, "."))
	}
	merged := settings.Merge(cmp.Or(parse(before), &settings.Table{}), ownTable, usersTable)
	switch {
	case settings.Equal(merged, usersTable):
		return users
	case merged.Format(name) == ownText:
		return own
	default:
		return merged.Format(name)
	}
}

// withdraw takes out a file that the user no longer has.
func withdraw(root *os.Root, name string, last copied) error {
	own, err := read(root, name)
	if err != nil {
		return nil //nolint:nilerr // It is gone, or is no longer the user's.
	}
	rest := ""
	if last.Text != "" {
		rest = merge(name, last.Text, own, "")
	} else if isProse(name) {
		rest, _ = last.appended(own)
	}
	if rest != "" {
		return write(root, name, rest, false)
	}
	if err := errors.Join(makeDir(root, path.Dir(name)), root.Remove(name)); err != nil &&
		!errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// An empty directory could pass for a skill. Removing any other fails.
	for dir := path.Dir(name); dir != "." && root.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

const (
	// formatVersion is that of a Place.
	formatVersion = 1
	layoutName    = "layout.json"
)

// Kind says what an Entry is.
type Kind string

// The kinds. A Dir or a File is empty, and is mounted on. A Copy is a link to a file that has its Text.
const (
	Dir  Kind = "dir"
	File Kind = "file"
	Link Kind = "link"
	Copy Kind = "copy"
)

func (k Kind) fileType() fs.FileMode {
	switch k {
	case Dir:
		return fs.ModeDir
	case File:
		return 0
	default:
		return fs.ModeSymlink
	}
}

// An Entry is something that cordon makes in a home.
type Entry struct {
	// Name is relative to the home.
	Name string
	Kind Kind
	// Text is a Link's target, or a Copy's content.
	Text string
}

// baseDirs are in every home, since some tools make their directory without its parents.
var baseDirs = []string{".cache", ".config", filepath.Join(".local", "share"), filepath.Join(".local", "state")}

// withParents returns entries with the directories that lead to them, sorted. It leaves out those that lie
// in another entry, which shows or hides them.
func withParents(entries []Entry) []Entry {
	given := map[string]Entry{}
	for _, entry := range entries {
		given[entry.Name] = entry
	}
	all := map[string]Entry{}
	add := func(entry Entry) {
		var parents []string
		for dir := filepath.Dir(entry.Name); dir != "."; dir = filepath.Dir(dir) {
			if _, isEntry := given[dir]; isEntry {
				return
			}
			parents = append(parents, dir)
		}
		all[entry.Name] = entry
		for _, dir := range parents {
			all[dir] = Entry{Name: dir, Kind: Dir}
		}
	}
	for _, dir := range baseDirs {
		add(Entry{Name: dir, Kind: Dir})
	}
	for _, entry := range given {
		add(entry)
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

func compareToName(entry Entry, name string) int { return strings.Compare(entry.Name, name) }

// A layout is the content of layout.json.
type layout struct {
	Version  int            `json:"version"`
	Original rawtext.String `json:"original"`
	Entries  []madeEntry    `json:"entries"`

	// kinds is Entries by name. It is what withLayout saves.
	kinds map[string]Kind
}

type madeEntry struct {
	Name rawtext.String `json:"name"`
	Kind Kind           `json:"kind"`
}

// withLayout calls change with the layout locked, and saves what has changed, even after an error.
func (h *Home) withLayout(change func(*layout) error) error {
	file, err := state.LockFile(filepath.Join(string(h.Place), layoutName), state.Exclusive)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	made := &layout{kinds: map[string]Kind{}}
	_ = json.Unmarshal(data, made) // Without a record, what cordon made counts as a command's.
	if made.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote %s", h.Place)
	}
	for _, entry := range made.Entries {
		made.kinds[string(entry.Name)] = entry.Kind
	}
	before := maps.Clone(made.kinds)
	err = change(made)
	if maps.Equal(before, made.kinds) {
		return err
	}
	return errors.Join(err, h.saveLayout(file, made.kinds))
}

func (h *Home) saveLayout(file *os.File, kinds map[string]Kind) error {
	saved := layout{Version: formatVersion, Original: rawtext.String(h.Original)}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		saved.Entries = append(saved.Entries, madeEntry{Name: rawtext.String(name), Kind: kinds[name]})
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}

func fileName(name string) string    { return filepath.Join(filesName, name) }
func copyName(name string) string    { return filepath.Join("copies", state.Key(name)) }
func coveredName(name string) string { return filepath.Join("covered", state.Key(name)) }

// add makes each of h's entries that is missing, or that a command has changed.
func (h *Home) add(made *layout) error {
	if err := h.ensure(Entry{Name: ".", Kind: Dir}, &layout{kinds: map[string]Kind{}}); err != nil {
		return err
	}
	for _, entry := range h.entries {
		if entry.Kind == Copy {
			if err := h.writeCopy(entry); err != nil {
				return err
			}
			entry.Text = h.Copy(entry.Name)
		}
		if err := h.ensure(entry, made); err != nil {
			return err
		}
	}
	return nil
}

// writeCopy writes in place, since a running sandbox has its right to read the file by its inode.
func (h *Home) writeCopy(entry Entry) error {
	if old, err := os.ReadFile(h.Copy(entry.Name)); err == nil && string(old) == entry.Text {
		return nil
	}
	if err := h.root.MkdirAll("copies", 0o700); err != nil {
		return err
	}
	return h.root.WriteFile(copyName(entry.Name), []byte(entry.Text), 0o600)
}

// ensure makes one entry. A command's own file or directory serves as a mount point too.
func (h *Home) ensure(entry Entry, made *layout) error {
	name := fileName(entry.Name)
	// This only looks, so a link that a running command puts in the path does no harm.
	path := filepath.Join(string(h.Place), name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.Mode().Type() != entry.Kind.fileType(), isOtherLink(path, info, entry.Text):
		if err := h.clear(entry.Name, info, made); err != nil {
			return err
		}
	case info.IsDir() && info.Mode()&0o700 != 0o700:
		return h.root.Chmod(name, info.Mode()|0o700)
	case h.isAlone && made.kinds[entry.Name] == File && isEmpty(info, File) && info.Mode() == 0:
		return h.root.Chmod(name, h.mountPointMode())
	case info.Mode().Type() == fs.ModeSymlink:
		made.kinds[entry.Name] = entry.Kind
		return nil
	default:
		return nil
	}
	made.kinds[entry.Name] = entry.Kind
	return h.create(name, entry)
}

func isOtherLink(path string, info fs.FileInfo, target string) bool {
	if info.Mode().Type() != fs.ModeSymlink {
		return false
	}
	now, _ := os.Readlink(path) // With an error, it is empty and differs.
	return now != target
}

func (h *Home) create(name string, entry Entry) error {
	switch entry.Kind {
	case Dir:
		// The umask may take some of these bits.
		return errors.Join(h.root.Mkdir(name, 0o700), h.root.Chmod(name, 0o700))
	case File:
		return h.root.WriteFile(name, nil, h.mountPointMode())
	default:
		return h.root.Symlink(entry.Text, name)
	}
}

// mountPointMode is that of a File. In another run's sandbox, which mounts nothing on it, it must not pass
// for an empty file. Otherwise it is readable, so that a search or a backup of the user's home meets no error.
func (h *Home) mountPointMode() fs.FileMode {
	if h.isAlone {
		return 0o400
	}
	return 0
}

// closeMountPoints gives each File the mode that it needs once runs share the home.
func (h *Home) closeMountPoints(made *layout) {
	for name, kind := range made.kinds {
		if info, err := h.root.Lstat(fileName(name)); err == nil && kind == File && isEmpty(info, File) {
			_ = h.root.Chmod(fileName(name), 0) // It is empty either way.
		}
	}
}

// clear frees a name. It removes what cordon made there, and keeps anything else for prune to put back.
func (h *Home) clear(name string, info fs.FileInfo, made *layout) error {
	if kind, isCordons := made.kinds[name]; isCordons && isEmpty(info, kind) && h.root.Remove(fileName(name)) == nil {
		return nil
	}
	if err := h.root.MkdirAll("covered", 0o700); err != nil {
		return err
	}
	if err := state.RemoveAll(filepath.Join(string(h.Place), coveredName(name))); err != nil {
		return err
	}
	if info.IsDir() {
		_ = h.root.Chmod(fileName(name), info.Mode()|0o700) // A directory must be writable to be moved.
	}
	return h.root.Rename(fileName(name), coveredName(name))
}

// isEmpty reports whether removing a file loses nothing, provided that a directory's removal succeeds.
func isEmpty(info fs.FileInfo, kind Kind) bool {
	return info.Mode().Type() == kind.fileType() && (kind != File || info.Size() == 0)
}

// prune removes the entries of earlier runs that h does not have. No other run may be using them.
// One that a command has filled becomes the command's.
func (h *Home) prune(made *layout) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(made.kinds))) {
		if _, wanted := slices.BinarySearchFunc(h.entries, name, compareToName); wanted {
			continue
		}
		if info, err := h.root.Lstat(fileName(name)); err == nil && isEmpty(info, made.kinds[name]) {
			_ = h.root.Remove(fileName(name)) // This fails for a directory that holds something.
		}
		if _, err := h.root.Lstat(fileName(name)); errors.Is(err, fs.ErrNotExist) {
			_ = h.root.Rename(coveredName(name), fileName(name)) // There is seldom such a file.
		}
		_ = h.root.Remove(copyName(name)) // Only a Copy has one.
		delete(made.kinds, name)
	}
}

package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// SearchDepth is how many folders below its root Find looks for a repository.
const SearchDepth = 3

// Found is what Find saw.
type Found struct {
	// Tops have a .git, and Bare are git folders themselves.
	Tops, Bare []string
	// Closed could not be searched.
	Closed []string
}

// Find looks for repositories at and beneath root, but not in node_modules nor
// where skip says. Every run pays for it, so it lists as few folders as it can.
func Find(root string, skip func(dir string) bool) Found {
	f := finder{skip: skip}
	if isBare(root) {
		f.Bare = append(f.Bare, root)
	}
	f.visit(root, SearchDepth)
	return f.Found
}

type finder struct {
	Found
	skip func(string) bool
}

func (f *finder) visit(dir string, depth int) {
	prefix := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
	err := probe(prefix + ".git")
	if err == nil {
		f.Tops = append(f.Tops, dir)
	}
	var entries []fs.DirEntry
	if !errors.Is(err, fs.ErrPermission) && depth > 0 && mayHoldFolders(dir) {
		entries, err = os.ReadDir(dir)
	}
	if errors.Is(err, fs.ErrPermission) {
		f.Closed = append(f.Closed, dir)
	}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case !entry.IsDir(), name == ".git", name == "node_modules", f.skip(prefix + name):
		case strings.HasSuffix(name, ".git") && isBare(prefix+name):
			f.Bare = append(f.Bare, prefix+name)
		default:
			f.visit(prefix+name, depth-1)
		}
	}
}

func isBare(dir string) bool {
	return exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs")) && exists(filepath.Join(dir, "HEAD"))
}

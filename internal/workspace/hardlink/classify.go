package hardlink

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A counter finds the writable names of some files. A name that it misses only makes a file count as shared.
type counter struct {
	area *area

	mu     sync.Mutex
	inodes map[identity]*inode
	seen   map[entry]bool
	// incomplete counts the inodes that have more links than names were found.
	incomplete int
}

type inode struct {
	links uint64
	names []File
}

func (i *inode) isComplete() bool { return uint64(len(i.names)) >= i.links }

// An entry is one name of a file, however many mounts show its directory.
type entry struct {
	dir  identity
	name string
}

// classify returns all the writable names of files, split by whether the file has any other name. It looks
// for them in the directories of hints, and only then in the whole area.
func classify(ctx context.Context, area *area, files []File, hints []string) (inside, shared []File, err error) {
	c := &counter{area: area, inodes: map[identity]*inode{}, seen: map[entry]bool{}}
	for _, f := range files {
		c.inodes[f.identity()] = &inode{links: f.Links}
	}
	c.incomplete = len(c.inodes)
	for dir, files := range byDirectory(files) {
		info, err := lstat(dir)
		if isGone(err) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		for _, f := range files {
			c.add(info.identity, f)
		}
	}
	hints = slices.DeleteFunc(slices.Clone(hints), func(dir string) bool { return !area.contains(dir) || !isReal(dir) })
	if _, err := c.search(ctx, hints); err != nil {
		return nil, nil, err
	}
	for level := area.roots; len(level) > 0; {
		level, err = c.search(ctx, level)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, found := range c.inodes {
		if found.isComplete() {
			inside = append(inside, found.names...)
		} else {
			shared = append(shared, found.names...)
		}
	}
	return inside, shared, nil
}

// isReal reports whether no symbolic link leads to dir, which could then lie anywhere.
func isReal(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	return err == nil && resolved == dir
}

func byDirectory(files []File) map[string][]File {
	dirs := map[string][]File{}
	for _, f := range files {
		dir := paths.Parent(f.Path)
		dirs[dir] = append(dirs[dir], f)
	}
	return dirs
}

func (c *counter) add(dir identity, f File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.inodes[f.identity()]
	name := entry{dir: dir, name: filepath.Base(f.Path)}
	if found == nil || c.seen[name] {
		return
	}
	c.seen[name] = true
	if found.isComplete() {
		c.incomplete++
	}
	// Another cordon may be separating the same file, so the highest count is the one that all names were part of.
	found.links = max(found.links, f.Links)
	found.names = append(found.names, f)
	if found.isComplete() {
		c.incomplete--
	}
}

// search looks for names in dirs, and returns their subdirectories. It returns none once all names are found.
func (c *counter) search(ctx context.Context, dirs []string) (subdirs []string, err error) {
	if c.incomplete == 0 {
		return nil, nil
	}
	err = inParallel(ctx, dirs, func(dir string) error {
		found := c.searchDir(dir)
		c.mu.Lock()
		defer c.mu.Unlock()
		subdirs = append(subdirs, found...)
		return nil
	})
	return subdirs, err
}

func (c *counter) searchDir(dir string) (subdirs []string) {
	dirInfo, err := lstat(dir)
	if err != nil || !dirInfo.isDir {
		return nil
	}
	entries, _ := os.ReadDir(dir) // What was read before an error still counts.
	for _, entry := range entries {
		path := join(dir, entry.Name())
		switch {
		case c.area.skipped[path]:
		case entry.IsDir():
			subdirs = append(subdirs, path)
		case entry.Type().IsRegular():
			info, err := lstat(path)
			if err == nil && info.links > 1 {
				c.add(dirInfo.identity, info.file(path))
			}
		}
	}
	return subdirs
}

package hardlink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

const (
	nodeModules = "node_modules"
	venvMarker  = "pyvenv.cfg"
	// A root is searched down to searchDepth, and then in each further level that keeps the total within maxSearched.
	// One that has a package directory is searched at any depth.
	searchDepth = 3
	maxSearched = 300
)

// A scanner finds the files with several names in the package directories. It lists only the directories
// that have changed since its memo was made.
type scanner struct {
	area    *area
	watcher *watcher
	settled time.Time

	mu    sync.Mutex
	memo  *memo
	files []File
}

// A visit is a directory that is to be looked at.
type visit struct {
	path string
	dir  *dir
	// top is the outermost package directory at or above this one, or nil.
	top *visit
}

// scan brings m up to date. It returns the files that it found in changed directories, and how many directories
// it looked at.
func scan(
	ctx context.Context, area *area, roots []string, m *memo, w *watcher,
) (files []File, visited int, err error) {
	s := &scanner{area: area, watcher: w, settled: settledBefore(), memo: m}
	for _, root := range roots {
		count, err := s.scanRoot(ctx, root)
		if err != nil {
			return nil, 0, err
		}
		visited += count
	}
	return s.files, visited, nil
}

func (s *scanner) scanRoot(ctx context.Context, root string) (visited int, err error) {
	level := []*visit{{path: root, dir: s.memo.root(root)}}
	if liesInPackages(root) {
		level[0].top = level[0]
	}
	hasPackages := false
	for depth := 0; len(level) > 0; depth++ {
		if !hasPackages && depth > searchDepth && visited+len(level) > maxSearched {
			break
		}
		visited += len(level)
		if err := inParallel(ctx, level, s.update); err != nil {
			return 0, err
		}
		var next []*visit
		for _, v := range level {
			hasPackages = hasPackages || v.top != nil || slices.ContainsFunc(v.dir.subdirs, isNodeModules)
			next = s.appendSubdirs(next, v)
		}
		level = next
	}
	return visited, nil
}

func isNodeModules(d *dir) bool { return d.name == nodeModules }

func (s *scanner) appendSubdirs(level []*visit, parent *visit) []*visit {
	for _, sub := range parent.dir.subdirs {
		path := join(parent.path, sub.name)
		if s.area.skipped[path] || sub.name == ".git" && parent.top == nil {
			continue
		}
		v := &visit{path: path, dir: sub, top: parent.top}
		if v.top == nil && isNodeModules(sub) {
			v.top = v
		}
		level = append(level, v)
	}
	return level
}

// liesInPackages reports whether root is a node_modules, or lies beneath a package directory.
func liesInPackages(root string) bool {
	for path := root; !paths.IsRoot(path); path = paths.Parent(path) {
		_, err := lstat(join(paths.Parent(path), venvMarker))
		if err == nil || filepath.Base(path) == nodeModules {
			return true
		}
	}
	return false
}

// update lists a directory, unless the memo still describes it.
func (s *scanner) update(v *visit) error {
	d := v.dir
	if (v.top == v || v.top == nil && d.isVenv) && d.sample != "" {
		checkSample(v)
	}
	holdsPackages := v.top != nil || d.isVenv
	s.watcher.addOnce(v.path, holdsPackages)
	info, err := lstat(v.path)
	if err != nil || !info.isDir {
		*d = dir{name: d.name}
		return nil //nolint:nilerr // It is gone, or a command cannot reach it either.
	}
	stamp := info.stamp(s.settled)
	if stamp == 0 || stamp != d.stamp || d.isChecked != holdsPackages {
		err = s.list(v, stamp)
	}
	if v.top == nil && d.isVenv {
		v.top = v
	}
	if err == nil || v.top == nil || isGone(err) || errors.Is(err, fs.ErrPermission) && info.isClosed() {
		return nil
	}
	return fmt.Errorf("cannot look for hard links that lead out of the writable folders: %w; "+
		"make that folder readable, or pass it to --deny", err)
}

// checkSample forgets a package directory that was linked from outside as a whole, as by `cp -al`.
// That changes no directory, but it does change the link count of any one file.
func checkSample(v *visit) {
	info, err := lstat(join(v.path, v.dir.sample))
	if err != nil || info.links > 1 {
		*v.dir = dir{name: v.dir.name}
	}
}

func (s *scanner) list(v *visit, stamp uint64) error {
	d := v.dir
	before := *d
	d.stamp = 0
	s.watcher.add(v.path, v.top != nil)
	entries, err := os.ReadDir(v.path)
	d.subdirs = matchSubdirs(entries, d.subdirs)
	d.isVenv = slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == venvMarker })
	if v.top == nil && d.isVenv {
		v.top = v
		return s.list(v, stamp) // It is listed again, since its files were not watched.
	}
	if err != nil {
		return err
	}
	d.isChecked = v.top != nil
	d.hasLinks = false
	d.stamp = stamp
	if d.isChecked {
		err = s.checkFiles(v, entries)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.stamp != 0 || before.stamp != 0 {
		s.memo.isChanged = true
	}
	return err
}

// matchSubdirs returns the directories among entries, each with what known says of it. Both are sorted by name.
func matchSubdirs(entries []fs.DirEntry, known []*dir) (subdirs []*dir) {
	compare := func(d *dir, name string) int { return strings.Compare(d.name, name) }
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if i, found := slices.BinarySearchFunc(known, entry.Name(), compare); found {
			subdirs = append(subdirs, known[i])
		} else {
			subdirs = append(subdirs, &dir{name: entry.Name()})
		}
	}
	return subdirs
}

func (s *scanner) checkFiles(v *visit, entries []fs.DirEntry) error {
	var files []File
	sample := ""
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		path := join(v.path, entry.Name())
		info, err := lstat(path)
		switch {
		case isGone(err):
		case err != nil:
			v.dir.stamp = 0
			return err
		case info.links == 1:
			sample = path
		case info.isExposed():
			v.dir.hasLinks = true
			if !s.area.skipped[path] {
				files = append(files, info.file(path))
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, files...)
	if sample != "" && v.top.dir.sample == "" {
		v.top.dir.sample = strings.TrimPrefix(sample, join(v.top.path, ""))
	}
	return nil
}

// isGone includes a path that is too long to name, where no package manager has linked anything.
func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// join is filepath.Join for a clean directory, which need not be cleaned again.
func join(dir, name string) string {
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + name
}

package state

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Stores lists every Store, sorted by workspace.
func (d Dir) Stores() ([]Store, error) {
	entries, err := os.ReadDir(d.workspaces())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stores []Store
	for _, entry := range entries {
		store := Store{dir: filepath.Join(d.workspaces(), entry.Name())}
		var l label
		_ = readJSON(store.labelPath(), &l) // A store without a label is listed by its directory.
		store.Workspace = cmp.Or(string(l.Workspace), store.dir)
		stores = append(stores, store)
	}
	slices.SortFunc(stores, func(a, b Store) int { return cmp.Compare(a.Workspace, b.Workspace) })
	return stores, err
}

// isBookkeeping reports whether a file in the store is cordon's own, and no command's.
func (s Store) isBookkeeping(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(dir) == "copies" {
		dir = filepath.Dir(dir)
	}
	return dir == s.dir || filepath.Dir(dir) == s.Home("")
}

// Size adds up the files of the store's caches and homes.
func (s Store) Size() (bytes int64) {
	_ = filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		// A run may be changing it, so what cannot be read is left out.
		if err == nil && entry.Type().IsRegular() && !s.isBookkeeping(path) {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// Clear removes the store, unless a sandbox is using it.
func (s Store) Clear() error {
	lock, err := Lock(s.dir, IfFree)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return s.clearByRenaming()
	}
	if err != nil {
		return fmt.Errorf("the cache of %s: %w", s.Workspace, err)
	}
	defer lock.Close()
	return RemoveAll(s.dir)
}

// clearByRenaming is for Windows, which locks no directory, but renames none that a sandbox has open.
func (s Store) clearByRenaming() error {
	removed := filepath.Join(filepath.Dir(s.dir), "removed-"+rand.Text())
	if err := os.Rename(s.dir, removed); err != nil {
		return fmt.Errorf("the cache of %s: %w (%w)", s.Workspace, ErrBusy, err)
	}
	return RemoveAll(removed)
}

// RemoveAll is os.RemoveAll that also removes read-only directories, such as Go's modules.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // If this fails, the removal below reports it.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

package layers

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// opaqueAttribute marks a directory that hides those beneath it.
	opaqueAttribute = "user.overlay.opaque"
	// originAttribute marks a directory that may hold whiteouts. Without it, a directory that
	// is in no other layer would list them as files.
	originAttribute = "user.overlay.origin"
)

// merge moves all of the directory newer into older, and removes it. Whiteouts move
// like files, since they may still hide something of the host's. The caller is
// root of a user namespace, so modes do not get in the way.
func merge(newer, older string) error {
	entries, err := os.ReadDir(newer)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Type()&fs.ModeCharDevice != 0 }) {
		if err := unix.Lsetxattr(older, originAttribute, nil, 0); err != nil {
			return &os.PathError{Op: "setxattr", Path: older, Err: err}
		}
	}
	for _, entry := range entries {
		from, to := filepath.Join(newer, entry.Name()), filepath.Join(older, entry.Name())
		if err := mergeEntry(entry, from, to); err != nil {
			return err
		}
	}
	info, err := os.Lstat(newer)
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(older, info.Mode()), os.Remove(newer))
}

func mergeEntry(entry fs.DirEntry, from, to string) error {
	old, err := os.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Rename(from, to)
	}
	if err != nil {
		return err
	}
	if entry.IsDir() && old.IsDir() && !isOpaque(from) {
		return merge(from, to)
	}
	if entry.IsDir() {
		// The host's directory at this path was hidden, and must stay so.
		if err := unix.Lsetxattr(from, opaqueAttribute, []byte("y"), 0); err != nil {
			return &os.PathError{Op: "setxattr", Path: from, Err: err}
		}
	}
	// The old entry is removed first, since renaming over a file makes ext4 write it out at once.
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func isOpaque(dir string) bool {
	value := make([]byte, 1)
	n, err := unix.Lgetxattr(dir, opaqueAttribute, value)
	return err == nil && n == 1 && value[0] == 'y'
}

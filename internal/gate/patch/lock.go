package patch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// lockTimeout bounds the wait for another patch, or for a program that keeps a file locked.
const lockTimeout = 30 * time.Second

// lock locks the regular files among paths, so that no other patch changes them between
// their reading and their writing.
func lock(paths []string) (unlock func(), err error) {
	var locks []*os.File
	unlock = func() {
		for _, file := range locks {
			file.Close()
		}
	}
	var resolved []string
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	slices.Sort(resolved) // One order for all patches rules out a deadlock.
	var locked []fs.FileInfo
	deadline := time.Now().Add(lockTimeout)
	for _, path := range resolved {
		info, err := os.Stat(path)
		isSame := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
		if err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(locked, isSame) {
			continue
		}
		file, err := lockBefore(deadline, path)
		if errors.Is(err, state.ErrBusy) {
			unlock()
			return nil, failuref("Failed to lock %s: another program has held it for %v", path, lockTimeout)
		}
		if err != nil {
			continue // Applying the patch reports a file that cannot be opened.
		}
		locks = append(locks, file)
		locked = append(locked, info)
	}
	return unlock, nil
}

func lockBefore(deadline time.Time, path string) (*os.File, error) {
	for {
		file, err := state.Lock(path, state.IfFree)
		if !errors.Is(err, state.ErrBusy) || time.Now().After(deadline) {
			return file, err
		}
		time.Sleep(2 * time.Millisecond)
	}
}

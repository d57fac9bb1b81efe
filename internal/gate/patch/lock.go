package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// lockPatience bounds the wait for another patch, or for a program that keeps a file locked.
const lockPatience = 30 * time.Second

// lock keeps other patches from the files that exist among paths, from their reading
// to their writing. All take their locks in one order.
func lock(paths []string) (unlock func(), err error) {
	var held []*os.File
	unlock = func() {
		for _, file := range held {
			file.Close()
		}
	}
	var resolved []string
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	slices.Sort(resolved)
	var locked []fs.FileInfo
	deadline := time.Now().Add(lockPatience)
	for _, path := range resolved {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(locked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		file, err := state.Lock(path, state.IfFree)
		for ; errors.Is(err, state.ErrBusy) && time.Now().Before(deadline); file, err = state.Lock(path, state.IfFree) {
			time.Sleep(2 * time.Millisecond)
		}
		if errors.Is(err, state.ErrBusy) {
			unlock()
			return nil, failure(fmt.Sprintf("Failed to lock %s: another program has held it for %v", path, lockPatience))
		}
		// What cannot be opened, the patch itself will say.
		if err == nil {
			held, locked = append(held, file), append(locked, info)
		}
	}
	return unlock, nil
}

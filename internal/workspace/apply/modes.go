package apply

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// Reopen opens the Closed directories, so that a caller can see what a Job that was cut short has left in them.
// Run and Abandon close them again.
func (j *Job) Reopen() error {
	defer j.cursor.Close()
	for _, path := range slices.Sorted(maps.Keys(j.Closed)) {
		if err := j.setMode(path, j.Closed[path]|0o700); err != nil {
			return err
		}
	}
	return nil
}

// withAccess calls try. If modes are in its way, it opens the directories above path and calls it again.
func (j *Job) withAccess(path string, try func() error) error {
	err := try()
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if opened := j.openUp(paths.Parent(path)); !opened {
		return err
	}
	return try()
}

// openUp gives the owner every right on dir and on those above it in its root. It reports whether any lacked one.
func (j *Job) openUp(dir string) (opened bool) {
	if !slices.ContainsFunc(j.Roots, func(root string) bool { return paths.Within(dir, root) }) {
		return false
	}
	if !paths.IsRoot(dir) {
		opened = j.openUp(paths.Parent(dir))
	}
	// If this fails, so does the caller's retry.
	_ = j.withDir(dir, func(mode uint32, chmod func(uint32) error) error {
		if mode&0o700 == 0o700 {
			return nil
		}
		if err := j.noteClosed(dir, mode); err != nil {
			return err
		}
		Checkpoint()
		err := chmod(mode | 0o700)
		opened = opened || err == nil
		return err
	})
	return opened
}

// noteClosed keeps the first mode that a directory was seen with.
func (j *Job) noteClosed(dir string, mode uint32) error {
	if j.Closed == nil {
		j.Closed = map[string]uint32{}
	}
	if _, known := j.Closed[dir]; !known {
		j.Closed[dir] = mode
	}
	if j.Opening == nil {
		return nil
	}
	return j.Opening()
}

// withDir calls act with the mode of the directory at path, and a way to change that.
func (j *Job) withDir(path string, act func(mode uint32, chmod func(uint32) error) error) error {
	lstat, chmod, name := os.Lstat, os.Chmod, path
	parent, err := j.cursor.Parent(path)
	if err == nil {
		lstat, chmod, name = parent.Lstat, parent.Chmod, filepath.Base(path)
	} else if !errors.Is(err, fs.ErrPermission) || !slices.Contains(j.Roots, path) {
		return err
	}
	info, err := lstat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return syscall.ENOTDIR
	}
	return act(tree.NodeOf(info).Mode, func(mode uint32) error { return chmod(name, tree.FileMode(mode)) })
}

// findDir fails unless path is a directory that can be reached.
func (j *Job) findDir(path string) error {
	return j.withDir(path, func(uint32, func(uint32) error) error { return nil })
}

// setModes gives the closed directories, and those of steps, their modes. Inner ones come first, since a mode may
// close a directory.
func (j *Job) setModes(steps []Step) error {
	// Reaching a directory may add to Closed, so all are reached before any is closed. setMode reports a failure.
	for _, path := range slices.Sorted(maps.Keys(j.finalModes(steps))) {
		_ = j.withAccess(path, func() error { return j.findDir(path) })
	}
	modes := j.finalModes(steps)
	var failure error
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		err := j.setMode(path, modes[path])
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (j *Job) finalModes(steps []Step) map[string]uint32 {
	modes := map[string]uint32{}
	maps.Copy(modes, j.Closed)
	for _, step := range steps {
		delete(modes, step.Path)
		if step.Node.Is(tree.Directory) {
			modes[step.Path] = step.Node.Mode
		}
	}
	return modes
}

// setMode passes over a path that is no directory.
func (j *Job) setMode(path string, mode uint32) error {
	Checkpoint()
	err := j.withAccess(path, func() error {
		return j.withDir(path, func(now uint32, chmod func(uint32) error) error {
			if now == mode {
				return nil
			}
			return chmod(mode)
		})
	})
	if err == nil || isAbsent(err) {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

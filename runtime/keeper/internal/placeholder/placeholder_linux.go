package placeholder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Set is one run's placeholders.
type Set struct {
	// Registry is the path of the registry's directory, or "" if cordon has no state directory.
	Registry string
	held     []*os.File
}

// Hold makes each path that is missing, with its parents, and shares those that
// other runs have made.
func (s *Set) Hold(paths []string) error {
	if s.Registry == "" {
		return requireAll(paths)
	}
	if len(paths) == 0 {
		return nil
	}
	lock, err := state.LockNew(s.Registry, state.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	for _, path := range paths {
		if err := s.hold(path); err != nil {
			return fmt.Errorf("keep %s from being created: %w", path, err)
		}
	}
	return nil
}

func requireAll(paths []string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			return fmt.Errorf("%s is missing, and cordon needs its state folder to keep it so; "+
				"point XDG_STATE_HOME at one that you can write", path)
		}
	}
	return nil
}

func (s *Set) hold(path string) error {
	if path == "/" {
		return nil
	}
	if err := s.hold(filepath.Dir(path)); err != nil {
		return err
	}
	entry := filepath.Join(s.Registry, state.Key(path))
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		// It is registered first, so that a crash leaves no placeholder unlisted.
		if err := os.WriteFile(entry, []byte(path), 0o600); err != nil {
			return err
		}
		if err := inParent(path, mkdirWithParentOwner); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	file, err := state.Lock(entry, state.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // It is the user's own directory, not a placeholder.
	}
	s.held = append(s.held, file)
	return err
}

// mkdirWithParentOwner matters for root in another user's workspace.
func mkdirWithParentOwner(dir int, name string) error {
	var parent unix.Stat_t
	if err := unix.Fstat(dir, &parent); err != nil {
		return err
	}
	if err := unix.Mkdirat(dir, name, 0o755); err != nil {
		return err
	}
	// This fails for an owner that is not mapped, and then the caller owns it.
	_ = unix.Fchownat(dir, name, int(parent.Uid), int(parent.Gid), unix.AT_SYMLINK_NOFOLLOW)
	return nil
}

// inParent calls act in the directory of path. It follows no link, which a command could have put in the way.
func inParent(path string, act func(dir int, name string) error) error {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	dir, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), how)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return act(dir, filepath.Base(path))
}

// Release removes every placeholder that no run holds, also those of crashed runs. If the registry
// is not empty, it first calls unmount, since a mount point of this process cannot be removed.
func (s *Set) Release(unmount func()) error {
	for _, file := range s.held {
		file.Close()
	}
	if entries, _ := os.ReadDir(s.Registry); len(entries) == 0 {
		return nil
	}
	unmount()
	lock, err := state.Lock(s.Registry, state.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	entries, err := os.ReadDir(s.Registry)
	type placeholder struct{ entry, path string }
	var unused []placeholder
	for _, entry := range entries {
		if file, err := state.Lock(filepath.Join(s.Registry, entry.Name()), state.IfFree); err == nil {
			path, _ := os.ReadFile(file.Name()) // If a crash cut it short, its directory was not made.
			unused = append(unused, placeholder{entry: file.Name(), path: string(path)})
			file.Close()
		}
	}
	// Longer paths come first, so that a directory is empty when its turn comes.
	slices.SortFunc(unused, func(a, b placeholder) int { return cmp.Compare(len(b.path), len(a.path)) })
	for _, p := range unused {
		// This fails if somebody has put files in it, and then the directory is theirs.
		_ = inParent(p.path, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
		err = errors.Join(err, os.Remove(p.entry))
	}
	return err
}

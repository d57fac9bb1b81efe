package changes

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// inFolder reaches the directory of a path through no link, and calls act there.
func inFolder(path string, act func(dir int, name string) error) error {
	step()
	dir, err := openAs(paths.Parent(path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := act(int(dir.Fd()), filepath.Base(path)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func setMode(path string, mode uint32) error {
	step()
	handle, err := openAs(path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer handle.Close()
	if err := unix.Chmod(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()), mode); err != nil {
		return &os.PathError{Op: "chmod", Path: path, Err: err}
	}
	return nil
}

func removeFile(dir int, name string) error {
	if err := unix.Unlinkat(dir, name, 0); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

// temporary is where a path's new file waits. It is the same at each try.
func (s *Set) temporary(path string) string {
	return filepath.Join(paths.Parent(path), ".cordon-"+s.ID()+"-"+state.Key(path))
}

// openFolders lets the journal's closed directories be written, until setModes.
func (s *Set) openFolders() error {
	for _, folder := range s.Applying.Closed {
		if stat, _ := lstat(string(folder.Path)); stat == nil || typeOf(stat) != Directory {
			continue // it is not made yet, or removed already
		}
		if err := setMode(string(folder.Path), folder.Mode|0o700); err != nil && !errors.Is(err, unix.ELOOP) {
			return err
		}
	}
	return nil
}

// write puts every new file on disk before it replaces or deletes any, but for
// those that are in a new one's way.
func (a *applier) write() error {
	if err := a.openFolders(); err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(a.chosen), func(e *Entry) bool { return a.done[e] })
	var temporaries, folders []string
	linked := map[uint64]string{}
	for _, e := range pending {
		var err error
		if e.Now.Type == Directory {
			err = a.makeFolder(e)
		} else if e.Now.Type != "" {
			temporaries, err = append(temporaries, a.temporary(e.path())), a.stage(e, linked)
		}
		if folders = append(folders, paths.Parent(e.path())); err != nil {
			for _, path := range temporaries {
				_ = inFolder(path, removeFile) // the next try replaces it
			}
			return err
		}
		a.advance(2 * len(pending))
	}
	if err := flush(temporaries); err != nil {
		return err
	}
	for _, e := range slices.Backward(pending) {
		if err := a.putInPlace(e); err != nil {
			return err
		}
		a.advance(2 * len(pending))
	}
	slices.Sort(folders)
	return errors.Join(flush(slices.Compact(folders)), a.setModes())
}

func (a *applier) advance(total int) {
	if a.count++; a.progress != nil {
		a.progress(a.count, total)
	}
}

func (a *applier) makeFolder(e *Entry) error {
	if a.host[e.path()].Type != "" {
		if err := inFolder(e.path(), removeFile); err != nil {
			return err
		}
	}
	return cmp.Or(inFolder(e.path(), func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o700) }), setMode(e.path(), e.Now.Mode|0o700))
}

// stage makes e's file under its temporary name. linked has those names, by the run's inodes.
func (a *applier) stage(e *Entry, linked map[uint64]string) error {
	own, temporary := a.content(e.path()), a.temporary(e.path())
	stat, err := lstat(own)
	if stat == nil {
		return cmp.Or(err, fmt.Errorf("the change set has lost %s", own))
	}
	err = inFolder(temporary, func(dir int, name string) error {
		if err := removeFile(dir, name); err != nil {
			return err
		}
		// Across file systems, it becomes a copy.
		if twin := linked[stat.Ino]; twin != "" && inFolder(twin, func(from int, old string) error { return unix.Linkat(from, old, dir, name, 0) }) == nil {
			return nil
		}
		if stat.Nlink > 1 {
			linked[stat.Ino] = temporary
		}
		if err := create(dir, name, own, e.Now, stat); err != nil {
			return err
		}
		return unix.UtimesNanoAt(dir, name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	})
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return &os.PathError{Op: "write", Path: e.path(), Err: errno}
	}
	if err == nil && e.Now.Type == Pipe {
		return setMode(temporary, e.Now.Mode)
	}
	return err
}

func create(dir int, name, own string, now node, stat *unix.Stat_t) error {
	switch now.Type {
	case Pipe:
		return unix.Mkfifoat(dir, name, 0o600)
	case Link:
		target, err := os.Readlink(own)
		if err != nil {
			return err
		}
		return unix.Symlinkat(target, dir, name)
	default:
	}
	source, err := openPlain(own)
	if err != nil {
		return err
	}
	defer source.Close()
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	target := os.NewFile(uintptr(fd), name)
	if _, err = io.Copy(target, source); err == nil {
		// A file that the run only edited keeps its owner, where the caller may give it one.
		if hasAttribute(own, originAttribute) {
			_ = unix.Fchown(fd, int(stat.Uid), int(stat.Gid))
		}
		copyAttributes(own, fd)
		err = unix.Fchmod(fd, now.Mode)
	}
	return errors.Join(err, target.Close())
}

// copyAttributes does what it can: the host's file system may keep none.
func copyAttributes(own string, to int) {
	const maxSize = 64 << 10
	size, _ := unix.Llistxattr(own, nil)
	names := make([]byte, max(size, 0))
	size, _ = unix.Llistxattr(own, names)
	for name := range strings.SplitSeq(string(names[:min(max(size, 0), len(names))]), "\x00") {
		if name == "system.posix_acl_access" || strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, overlayAttributes) {
			value := make([]byte, maxSize)
			if n, err := unix.Lgetxattr(own, name, value); err == nil {
				_ = unix.Fsetxattr(to, name, value[:n], 0)
			}
		}
	}
}

// putInPlace comes to a directory after all that was in it.
func (a *applier) putInPlace(e *Entry) error {
	if e.Now.Type == Directory {
		return nil
	}
	var err error
	if a.host[e.path()].Type == Directory {
		err = inFolder(e.path(), a.removeFolder)
	} else if e.Now.Type == "" {
		err = inFolder(e.path(), removeFile)
	}
	if err != nil || e.Now.Type == "" {
		return err
	}
	return inFolder(e.path(), func(dir int, name string) error {
		return unix.Renameat(dir, filepath.Base(a.temporary(e.path())), dir, name)
	})
}

// removeFolder takes the host's additions with it only by force.
func (a *applier) removeFolder(dir int, name string) error {
	err := unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	if errors.Is(err, unix.ENOTEMPTY) && a.Applying.Forced {
		return state.RemoveAll(fmt.Sprintf("/proc/self/fd/%d/%s", dir, name))
	}
	return err
}

// setModes comes last, and inner directories first, since a mode may close a directory.
func (a *applier) setModes() error {
	modes := map[string]uint32{}
	// The first record of a directory is from before any try opened it up.
	for _, folder := range slices.Backward(a.Applying.Closed) {
		modes[string(folder.Path)] = folder.Mode
	}
	for _, e := range slices.Backward(a.chosen) {
		mode, known := modes[e.path()]
		if e.Kind != onTheWay || a.host[e.path()].Type != Directory && !a.done[e] {
			mode, known = e.Now.Mode, true
		}
		if known && e.Now.Type == Directory {
			if err := setMode(e.path(), mode); err != nil {
				return err
			}
		}
	}
	return nil
}

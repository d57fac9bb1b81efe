package changes

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// inParent opens the directory that holds path, following no link, and calls act with it.
func inParent(path string, act func(dir int, name string) error) error {
	checkpoint()
	dir, err := openNoLinks(paths.Parent(path), unix.O_PATH|unix.O_DIRECTORY)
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
	checkpoint()
	handle, err := openNoLinks(path, unix.O_PATH)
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

// temporary is where a path's new file waits. It is the same for every apply.
func (s *Set) temporary(path string) string {
	return filepath.Join(paths.Parent(path), ".cordon-"+s.ID()+"-"+state.Key(path))
}

// openClosedDirs lets the journal's closed directories be written, until setModes.
func (s *Set) openClosedDirs() error {
	for _, dir := range s.Applying.Closed {
		if stat, err := lstat(string(dir.Path)); err != nil || typeOf(stat) != Directory {
			continue // It is not made yet, or is already removed.
		}
		if err := setMode(string(dir.Path), dir.Mode|0o700); err != nil && !errors.Is(err, unix.ELOOP) {
			return err
		}
	}
	return nil
}

// write puts every new file on disk before it replaces or deletes any, except for
// those that are in a new directory's way.
func (a *applier) write() error {
	if err := a.openClosedDirs(); err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(a.chosen), func(e *Entry) bool { return a.done[e] })
	if err := a.stageAll(pending); err != nil {
		return err
	}
	var parents []string
	for _, e := range slices.Backward(pending) {
		if err := a.putInPlace(e); err != nil {
			return err
		}
		parents = append(parents, paths.Parent(e.path()))
		a.advance(pending)
	}
	slices.Sort(parents)
	return errors.Join(flush(slices.Compact(parents)), a.setModes())
}

// stageAll makes the new directories, and the new files under their temporary names.
func (a *applier) stageAll(pending []*Entry) error {
	var temporaries []string
	linked := map[uint64]string{}
	for _, e := range pending {
		var err error
		if e.Now.Type == Directory {
			err = a.makeDir(e)
		} else if e.Now.Type != "" {
			temporaries = append(temporaries, a.temporary(e.path()))
			err = a.stage(e, linked)
		}
		if err != nil {
			for _, path := range temporaries {
				_ = inParent(path, removeFile) // If it stays, the next apply replaces it.
			}
			return err
		}
		a.advance(pending)
	}
	return flush(temporaries)
}

// advance reports progress. Each pending entry counts twice: when it is staged, and when it is in place.
func (a *applier) advance(pending []*Entry) {
	a.count++
	if a.progress != nil {
		a.progress(a.count, 2*len(pending))
	}
}

func (a *applier) makeDir(e *Entry) error {
	if a.host[e.path()].Type != "" {
		if err := inParent(e.path(), removeFile); err != nil {
			return err
		}
	}
	mkdir := func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o700) }
	if err := inParent(e.path(), mkdir); err != nil {
		return err
	}
	return setMode(e.path(), e.Now.Mode|0o700)
}

// stage makes e's file under its temporary name. linked holds the temporary names of the files with
// several hard links, by their inodes in the layer.
func (a *applier) stage(e *Entry, linked map[uint64]string) error {
	upper, temporary := a.content(e.path()), a.temporary(e.path())
	stat, err := lstat(upper)
	if hostfs.IsAbsent(err) {
		return fmt.Errorf("the change set has lost %s", upper)
	}
	if err != nil {
		return err
	}
	err = inParent(temporary, func(dir int, name string) error {
		if err := removeFile(dir, name); err != nil {
			return err
		}
		// If the hard link fails, as it does across file systems, the file becomes a copy.
		link := func(oldDir int, oldName string) error { return unix.Linkat(oldDir, oldName, dir, name, 0) }
		if other := linked[stat.Ino]; other != "" && inParent(other, link) == nil {
			return nil
		}
		if stat.Nlink > 1 {
			linked[stat.Ino] = temporary
		}
		if err := create(dir, name, upper, e.Now, stat); err != nil {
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

func create(dir int, name, upper string, now node, stat *unix.Stat_t) error {
	switch now.Type {
	case Pipe:
		return unix.Mkfifoat(dir, name, 0o600)
	case Link:
		target, err := os.Readlink(upper)
		if err != nil {
			return err
		}
		return unix.Symlinkat(target, dir, name)
	default:
	}
	source, err := openRead(upper)
	if err != nil {
		return err
	}
	defer source.Close()
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	target := os.NewFile(uintptr(fd), name)
	if _, err := io.Copy(target, source); err != nil {
		target.Close()
		return err
	}
	// A file that the run only edited keeps its owner, where the caller may give it one.
	if hasAttribute(upper, originAttribute) {
		_ = unix.Fchown(fd, int(stat.Uid), int(stat.Gid))
	}
	copyAttributes(upper, fd)
	return errors.Join(unix.Fchmod(fd, now.Mode), target.Close())
}

// copyAttributes copies a file's ACL and user attributes. It ignores errors, since the host's
// file system may keep none.
func copyAttributes(upper string, to int) {
	const maxSize = 64 << 10
	size, _ := unix.Llistxattr(upper, nil)
	names := make([]byte, max(size, 0))
	size, _ = unix.Llistxattr(upper, names)
	for name := range strings.SplitSeq(string(names[:min(max(size, 0), len(names))]), "\x00") {
		isUsers := strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, overlayAttributes)
		if isUsers || name == "system.posix_acl_access" {
			value := make([]byte, maxSize)
			if n, err := unix.Lgetxattr(upper, name, value); err == nil {
				_ = unix.Fsetxattr(to, name, value[:n], 0)
			}
		}
	}
}

// putInPlace renames e's staged file into place, or deletes its path. It must be called for a
// directory after all that was in it.
func (a *applier) putInPlace(e *Entry) error {
	if e.Now.Type == Directory {
		return nil
	}
	var err error
	if a.host[e.path()].Type == Directory {
		err = inParent(e.path(), a.removeDir)
	} else if e.Now.Type == "" {
		err = inParent(e.path(), removeFile)
	}
	if err != nil || e.Now.Type == "" {
		return err
	}
	return inParent(e.path(), func(dir int, name string) error {
		return unix.Renameat(dir, filepath.Base(a.temporary(e.path())), dir, name)
	})
}

// removeDir removes a directory that the host has added to only if the apply is forced.
func (a *applier) removeDir(dir int, name string) error {
	err := unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	if errors.Is(err, unix.ENOTEMPTY) && a.Applying.Forced {
		return state.RemoveAll(fmt.Sprintf("/proc/self/fd/%d/%s", dir, name))
	}
	return err
}

// setModes comes last, and inner directories first, since a mode may close a directory.
func (a *applier) setModes() error {
	modes := map[string]uint32{}
	// The first record of a directory is from before any apply made it writable.
	for _, dir := range slices.Backward(a.Applying.Closed) {
		modes[string(dir.Path)] = dir.Mode
	}
	for _, e := range slices.Backward(a.chosen) {
		mode, known := modes[e.path()]
		if e.Kind != unchanged || a.host[e.path()].Type != Directory && !a.done[e] {
			mode = e.Now.Mode
			known = true
		}
		if known && e.Now.Type == Directory {
			if err := setMode(e.path(), mode); err != nil {
				return err
			}
		}
	}
	return nil
}

package view

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/specs"
)

var errSymlink = errors.New("a symbolic link is in its path, where there was none when it was resolved")

// openPath returns a handle on name, following no link. With a root, name
// starts there.
func openPath(root *os.File, name string) (*os.File, error) { return openHandle(root, name, 0) }

func openHandle(root *os.File, name string, flags uint64) (*os.File, error) {
	dir, how := unix.AT_FDCWD, unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if root != nil {
		dir = int(root.Fd())
		how.Resolve |= unix.RESOLVE_IN_ROOT
	}
	fd, err := unix.Openat2(dir, name, &how)
	if errors.Is(err, unix.ELOOP) {
		return nil, errSymlink
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// mountPoint opens a path in the view, and makes it first if that does not touch the host.
func (v *View) mountPoint(name string, isDir bool) (*os.File, error) {
	target, err := openPath(v.root, name)
	if !errors.Is(err, unix.ENOENT) {
		return target, err
	}
	err = v.create(name, func(dir int, base string, dirMode uint32) error {
		if isDir {
			return unix.Mkdirat(dir, base, dirMode)
		}
		return unix.Mknodat(dir, base, unix.S_IFREG, 0)
	})
	if err != nil {
		return nil, err
	}
	return openPath(v.root, name)
}

func (v *View) symlink(link specs.Symlink) error {
	return v.create(path.Clean("/"+link.Path), func(dir int, base string, _ uint32) error {
		return unix.Symlinkat(link.Target, dir, base)
	})
}

// create calls add in the folder of name, if that is in a mount of the view's own.
func (v *View) create(name string, add func(dir int, base string, dirMode uint32) error) error {
	dir, err := v.mountPoint(path.Dir(name), true)
	if err != nil {
		return err
	}
	defer dir.Close()
	stat, err := fstat(dir)
	if err != nil {
		return err
	}
	mount, ours := v.own[stat.Dev]
	if !ours {
		return unix.ENOENT
	}
	return add(int(dir.Fd()), path.Base(name), mount.dirMode)
}

func fstat(file *os.File) (stat unix.Stat_t, err error) {
	err = unix.Fstat(int(file.Fd()), &stat)
	return stat, err
}

func isFolder(file *os.File) bool {
	stat, err := fstat(file)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

func isGone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

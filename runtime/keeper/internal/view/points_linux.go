package view

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/specs"
)

var errSymlink = errors.New("a symbolic link is in its path, where there was none when it was resolved")

// openPath returns an O_PATH descriptor for name, and follows no link. name starts at root,
// or at the keeper's own root if that is nil.
func openPath(root *os.File, name string) (*os.File, error) { return openHandle(root, name, 0) }

// openHandle is openPath with more flags. With O_NOFOLLOW, a link at the path's end is opened itself.
func openHandle(root *os.File, name string, flags uint64) (*os.File, error) {
	dir := unix.AT_FDCWD
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_NO_SYMLINKS}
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

// A createScope says where missing paths may be made.
type createScope int

const (
	// inOwnMounts never changes the host's files.
	inOwnMounts createScope = iota
	anywhere
)

// mountPoint opens a path in the view. If it is missing, it is first made, as a directory or an empty file.
func (v *View) mountPoint(name string, asDir bool, where createScope) (*os.File, error) {
	target, err := openPath(v.root, name)
	if !errors.Is(err, unix.ENOENT) {
		return target, err
	}
	err = v.create(name, where, func(dir int, base string, dirMode uint32) error {
		if asDir {
			return unix.Mkdirat(dir, base, dirMode)
		}
		return unix.Mknodat(dir, base, unix.S_IFREG|dirMode&0o444, 0)
	})
	// Another sandbox may have made it just now.
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, err
	}
	return openPath(v.root, name)
}

// symlink makes a link, unless the same one is there already.
func (v *View) symlink(link specs.Symlink, where createScope) error {
	name := path.Clean("/" + link.Path)
	if existing, err := openHandle(v.root, name, unix.O_NOFOLLOW); err == nil {
		defer existing.Close()
		target := make([]byte, len(link.Target)+1)
		if n, err := unix.Readlinkat(int(existing.Fd()), "", target); err == nil && string(target[:n]) == link.Target {
			return nil
		}
	}
	return v.create(name, where, func(dir int, base string, _ uint32) error {
		return unix.Symlinkat(link.Target, dir, base)
	})
}

// create makes the directory of name if need be, and calls add in it. Outside of where, it gives ENOENT.
func (v *View) create(name string, where createScope, add func(dir int, base string, dirMode uint32) error) error {
	dir, err := v.mountPoint(path.Dir(name), true, where)
	if err != nil {
		return err
	}
	defer dir.Close()
	stat, err := fstat(dir)
	if err != nil {
		return err
	}
	if mount, ours := v.own[stat.Dev]; ours {
		if mount.isShared {
			mount.dirMode = stat.Mode & 0o755
		}
		return add(int(dir.Fd()), path.Base(name), mount.dirMode)
	}
	if where == anywhere {
		return add(int(dir.Fd()), path.Base(name), 0o755)
	}
	return unix.ENOENT
}

func fstat(file *os.File) (stat unix.Stat_t, err error) {
	err = unix.Fstat(int(file.Fd()), &stat)
	return stat, err
}

func isDir(file *os.File) bool {
	stat, err := fstat(file)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

func isGone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// isOutOfReach reports whether a path needs no mount: what the keeper cannot reach, a command cannot either.
func isOutOfReach(err error) bool { return isGone(err) || errors.Is(err, unix.EACCES) }

package layer

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// The functions in this file act on the host's files, and follow no link.

func openHost(path string, flags int, mode uint32) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Mode: uint64(mode), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Read opens a regular file of the host, or one of a layer.
func Read(path string) (*os.File, error) {
	dir, err := tree.OpenDir(paths.Parent(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, _, err := tree.OpenFile(dir, filepath.Base(path))
	return file, err
}

func inParent(path string, act func(dir *os.Root, name string) error) error {
	dir, err := tree.OpenDir(paths.Parent(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(dir, filepath.Base(path))
}

// describe returns what is at path, with a file's hash, or nil.
func describe(path string) (n *tree.Node, err error) {
	err = inParent(path, func(dir *os.Root, name string) error {
		info, err := dir.Lstat(name)
		if err != nil {
			return err
		}
		n = new(tree.NodeOf(info))
		if n.Type == tree.Link {
			target, err := dir.Readlink(name)
			n.Target = rawtext.String(target)
			return err
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	}
	if n.Is(tree.File) {
		n.Hash, _ = hashOf(path) // One that cannot be read is the same as no other.
	}
	return n, err
}

func hashOf(path string) (tree.Hash, error) {
	file, err := Read(path)
	if err != nil {
		return tree.Hash{}, err
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return tree.Hash{}, err
	}
	return tree.Hash(digest.Sum(nil)), nil
}

// copyFile makes a new file of a layer with the content of another.
func copyFile(from, to string, mode uint32) error {
	source, err := Read(from)
	if err != nil {
		return err
	}
	defer source.Close()
	os.RemoveAll(to)
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(tree.Copy(target, source), target.Chmod(tree.FileMode(mode)), target.Close())
}

// hasWriter reports whether any process has a file open for writing, or whether that cannot be known.
func hasWriter(path string) bool {
	file, err := Read(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	// A writer that comes during the lease causes a signal, and Go takes no notice of this one.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETSIG, int(unix.SIGURG))
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err != nil
}

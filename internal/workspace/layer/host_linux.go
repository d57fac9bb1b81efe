package layer

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

func openHost(path string, flags int, mode uint32) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Mode: uint64(mode), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func createOnHost(path string, flags int, created Creation) (*os.File, error) {
	file, err := openHost(path, flags&openFlags|unix.O_CREAT|unix.O_EXCL, created.Mode)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(file.Chown(created.UID, created.GID), file.Chmod(tree.FileMode(created.Mode))); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// copyToHost makes the file at path, which must be free, from a layer's file. It gets the owner and the mode of n.
func copyToHost(from, path string, n *tree.Node) error {
	source, err := tree.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := createOnHost(path, unix.O_WRONLY, Creation{Mode: n.Mode, UID: -1, GID: -1})
	if err != nil {
		return err
	}
	_ = target.Chown(int(n.UID), int(n.GID)) // Only root gives a file away, and it can.
	return errors.Join(tree.Copy(target, source), target.Close())
}

// hasWriter reports whether any process has a file open for writing, or whether that cannot be known.
func hasWriter(path string) bool {
	file, err := tree.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	// A writer that comes during the lease causes a signal, and Go takes no notice of this one.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETSIG, int(unix.SIGURG))
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err != nil
}

// copyFile makes a new file of a layer with the content of another.
func copyFile(from, to string, mode uint32) error {
	source, err := tree.Open(from)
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

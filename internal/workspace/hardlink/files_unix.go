//go:build unix

package hardlink

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var caller = os.Geteuid()

func lstat(path string) (info, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return info{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return infoOf(&stat), nil
}

func fstat(file *os.File) (info, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return infoOf(&stat), err
}

//nolint:unconvert // The fields' types differ between systems.
func infoOf(stat *unix.Stat_t) info {
	return info{
		identity:  identity{device: uint64(stat.Dev), inode: stat.Ino},
		links:     uint64(stat.Nlink),
		size:      stat.Size,
		isDir:     stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		isRegular: stat.Mode&unix.S_IFMT == unix.S_IFREG,
		isForeign: caller != 0 && int(stat.Uid) != caller,
		perm:      fs.FileMode(stat.Mode).Perm(),
		accessed:  time.Unix(stat.Atim.Unix()),
		changed:   time.Unix(stat.Ctim.Unix()),
	}
}

// tryLock reports false only if another holds the lock. A file system without locks is used without.
func tryLock(file *os.File) bool {
	return !errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// copyMetadata gives to the owner and the mode of from, and those extended attributes that the caller may set.
func copyMetadata(to, from *os.File, original fs.FileInfo) error {
	stat := original.Sys().(*syscall.Stat_t)
	if err := to.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(readSized(from, unix.Flistxattr)), "\x00") {
		if name != "" {
			value := readSized(from, func(fd int, into []byte) (int, error) { return unix.Fgetxattr(fd, name, into) })
			_ = unix.Fsetxattr(int(to.Fd()), name, value, 0) // Some, such as security labels, are the system's to set.
		}
	}
	return to.Chmod(original.Mode())
}

// readSized returns nil on any error. Without a buffer, read gives the size that it needs.
func readSized(file *os.File, read func(fd int, into []byte) (int, error)) []byte {
	size, err := read(int(file.Fd()), nil)
	if err != nil || size == 0 {
		return nil
	}
	data := make([]byte, size)
	size, err = read(int(file.Fd()), data)
	if err != nil {
		return nil
	}
	return data[:size]
}

// diskSpace returns the bytes that an ordinary user can still use on file's disk, and that disk's size.
func diskSpace(file *os.File) (free, total int64, err error) {
	var stat unix.Statfs_t
	err = unix.Fstatfs(int(file.Fd()), &stat)
	block := int64(stat.Bsize) //nolint:unconvert // The field's type differs between systems.
	return int64(stat.Bavail) * block, int64(stat.Blocks) * block, err
}

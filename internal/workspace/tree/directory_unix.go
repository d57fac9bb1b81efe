//go:build unix

package tree

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A directory is one that a scan has open. It makes the system calls itself, since a scan spends its time on them.
type directory struct {
	file *os.File
	fd   int
}

// uninterrupted repeats a call that a signal has cut short, as happens on network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func openTop(path string) (*directory, error) {
	root, err := OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	return &directory{file: file, fd: int(file.Fd())}, nil
}

// open opens the subdirectory that n describes, if that can be both listed and entered.
func (d *directory) open(n *Node) (*directory, error) {
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Openat(d.fd, n.Name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	sub := &directory{file: os.NewFile(uintptr(fd), n.Name), fd: fd}
	opened, err := sub.describe(".")
	if err == nil && (opened.Device != n.Device || opened.Inode != n.Inode) {
		err = errReplaced
	}
	if err != nil {
		sub.close()
		return nil, err
	}
	return sub, nil
}

// describe is NodeOf for an entry.
//
//nolint:unconvert // The fields have other types on other systems.
func (d *directory) describe(name string) (Node, error) {
	var stat unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	n := Node{Name: name, Type: Other, Mode: uint32(stat.Mode) & 0o7777, UID: stat.Uid, GID: stat.Gid, Stamp: Stamp{
		Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(),
		Device: uint64(stat.Dev), Inode: stat.Ino, Links: uint64(stat.Nlink),
	}}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		n.Type = File
	case unix.S_IFDIR:
		n.Type = Directory
	case unix.S_IFLNK:
		n.Type = Link
	case unix.S_IFIFO:
		n.Type = Pipe
	}
	return n, err
}

func (d *directory) readLink(name string) (string, error) {
	var target [unix.PathMax]byte
	size, err := unix.Readlinkat(d.fd, name, target[:])
	return string(target[:max(size, 0)]), err
}

func (d *directory) names() ([]string, error) { return d.file.Readdirnames(-1) }

func (d *directory) close() { d.file.Close() }

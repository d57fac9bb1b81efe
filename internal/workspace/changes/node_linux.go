package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

func typeOf(stat *unix.Stat_t) Type {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return File
	case unix.S_IFDIR:
		return Directory
	case unix.S_IFLNK:
		return Link
	case unix.S_IFIFO:
		return Pipe
	default:
		return Other
	}
}

func nodeOf(stat *unix.Stat_t) node {
	n := node{Type: typeOf(stat), Mode: stat.Mode & 0o7777}
	if n.Type == Directory {
		return n
	}
	// The change time cannot be set back, but it also moves when another name of the file goes.
	n.Size, n.Stamp = stat.Size, fmt.Sprintf("%d %d", stat.Ino, stat.Mtim.Nano())
	if stat.Nlink == 1 {
		n.Stamp += fmt.Sprintf(" %d", stat.Ctim.Nano())
	}
	return n
}

// isStill reports whether the host's file is as it was.
func (n node) isStill(was node) bool {
	return n.Type == was.Type && (n.Type == Directory || n.Mode == was.Mode && n.Size == was.Size && strings.HasPrefix(n.Stamp+" ", was.Stamp+" "))
}

// lstat returns nil where nothing is.
func lstat(path string) (*unix.Stat_t, error) {
	var stat unix.Stat_t
	switch err := unix.Lstat(path, &stat); {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, &os.PathError{Op: "look at", Path: path, Err: err}
	default:
		return &stat, nil
	}
}

// indexDigest is "" for a file that is no index of git's. host is its path there.
func indexDigest(host, path string) string {
	if filepath.Base(host) != "index" {
		return ""
	}
	if _, err := os.Lstat(filepath.Join(filepath.Dir(host), "HEAD")); err != nil {
		return ""
	}
	return gitrepo.IndexDigest(path)
}

// sameContent compares the host's file with the run's. One that cannot be read differs.
func sameContent(host, own string, a, b node) bool {
	switch {
	case a.Type != b.Type:
		return false
	case a.Type == Link:
		first, firstErr := os.Readlink(host)
		second, err := os.Readlink(own)
		return firstErr == nil && err == nil && first == second
	case a.Type != File:
		return true
	}
	if digest := indexDigest(host, host); digest != "" {
		return digest == indexDigest(host, own)
	}
	return a.Size == b.Size && sameBytes(host, own)
}

func sameBytes(a, b string) bool {
	first, firstErr := openPlain(a)
	if firstErr != nil {
		return false
	}
	defer first.Close()
	second, err := openPlain(b)
	if err != nil {
		return false
	}
	defer second.Close()
	for one, other := make([]byte, 32<<10), make([]byte, 32<<10); firstErr == nil && err == nil; {
		var n, m int
		n, firstErr = io.ReadFull(first, one)
		if m, err = io.ReadFull(second, other); !bytes.Equal(one[:n], other[:m]) {
			return false
		}
	}
	ended := func(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
	return ended(firstErr) && ended(err)
}

// openPlain follows no link at all, and waits for no pipe.
func openPlain(path string) (*os.File, error) {
	return openAs(path, unix.O_RDONLY|unix.O_NONBLOCK)
}

func openAs(path string, flags uint64) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

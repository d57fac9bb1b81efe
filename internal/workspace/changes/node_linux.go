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
	n.Size = stat.Size
	// The change time cannot be set back, but it also moves when another name of the file goes.
	n.Stamp = fmt.Sprintf("%d %d", stat.Ino, stat.Mtim.Nano())
	if stat.Nlink == 1 {
		n.Stamp += fmt.Sprintf(" %d", stat.Ctim.Nano())
	}
	return n
}

// isUnchangedSince reports whether the host's file is as it was.
func (n node) isUnchangedSince(was node) bool {
	if n.Type != was.Type {
		return false
	}
	// A stamp gains its change time when the file's other names go.
	sameStamp := strings.HasPrefix(n.Stamp+" ", was.Stamp+" ")
	return n.Type == Directory || n.Mode == was.Mode && n.Size == was.Size && sameStamp
}

// lstat returns a nil result with any error.
func lstat(path string) (*unix.Stat_t, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return nil, &os.PathError{Op: "look at", Path: path, Err: err}
	}
	return &stat, nil
}

// indexDigest returns the digest of the file at path if it is a git index, going by host, the path
// that it has or will have on the host. Otherwise it returns "".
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
func sameContent(host, upper string, a, b node) bool {
	switch {
	case a.Type != b.Type:
		return false
	case a.Type == Link:
		first, firstErr := os.Readlink(host)
		second, err := os.Readlink(upper)
		return firstErr == nil && err == nil && first == second
	case a.Type != File:
		return true
	}
	if digest := indexDigest(host, host); digest != "" {
		return digest == indexDigest(host, upper)
	}
	return a.Size == b.Size && sameBytes(host, upper)
}

func sameBytes(a, b string) bool {
	first, err := openRead(a)
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := openRead(b)
	if err != nil {
		return false
	}
	defer second.Close()
	atEnd := func(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
	firstChunk, secondChunk := make([]byte, 32<<10), make([]byte, 32<<10)
	for {
		n, firstErr := io.ReadFull(first, firstChunk)
		m, secondErr := io.ReadFull(second, secondChunk)
		if !bytes.Equal(firstChunk[:n], secondChunk[:m]) {
			return false
		}
		if firstErr != nil || secondErr != nil {
			return atEnd(firstErr) && atEnd(secondErr)
		}
	}
}

// openRead follows no link at all, and waits for no pipe.
func openRead(path string) (*os.File, error) {
	return openNoLinks(path, unix.O_RDONLY|unix.O_NONBLOCK)
}

func openNoLinks(path string, flags uint64) (*os.File, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

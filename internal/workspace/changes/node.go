package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// unreachable stands for a path of the host's in a directory that cannot be entered. It is always a conflict.
var unreachable = &tree.Node{Type: tree.Other, Closed: true}

// onHost describes what the host has at path, which may be nothing or unreachable.
func onHost(path string) (*tree.Node, error) {
	n, err := lstat(path)
	switch {
	case hostfs.IsAbsent(err):
		return nil, nil
	case errors.Is(err, os.ErrPermission):
		return unreachable, nil
	default:
		return n, err
	}
}

// nodeOf returns what a set stores of a file, which may be nil.
func nodeOf(file *tree.Node) node {
	if file == nil {
		return node{}
	}
	n := node{Type: file.Type, Mode: file.Mode}
	if n.Type == tree.Directory {
		return n
	}
	n.Size = file.Size
	// The change time cannot be set back, but it also moves when another name of the file goes.
	n.Stamp = fmt.Sprintf("%d %d", file.Inode, file.Modified)
	if file.Links == 1 {
		n.Stamp += fmt.Sprintf(" %d", file.Changed)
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
	return n.Type == tree.Directory || n.Mode == was.Mode && n.Size == was.Size && sameStamp
}

// indexDigest returns the digest of the file at path if it is a git index, going by host, the path
// that it has or will have on the host. Otherwise it returns "".
func indexDigest(host, path string) (digest string) {
	if filepath.Base(host) != "index" || !exists(filepath.Join(filepath.Dir(host), "HEAD")) {
		return ""
	}
	// A file that cannot be reached has no digest.
	_ = shortened(path, func(short string) error {
		digest = gitrepo.IndexDigest(short)
		return nil
	})
	return digest
}

// sameContent compares the host's file a with the run's file b. One that cannot be read differs.
func sameContent(host, upper string, a, b *tree.Node) bool {
	if a.Type != b.Type || a.Type != tree.File {
		return a.Type == b.Type && a.Target == b.Target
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

// isRecent reports whether a file has changed since the run began.
func (s *Set) isRecent(file *tree.Node) bool { return file.Changed > s.Began.UnixNano() }

package layer

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// The functions in this file act on the host's files, and follow no link.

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
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if n.Is(tree.File) {
		n.Hash, _ = hashOf(path) // One that cannot be read is the same as no other.
	}
	return n, err
}

func hashOf(path string) (tree.Hash, error) {
	file, err := tree.Open(path)
	if err != nil {
		return tree.Hash{}, err
	}
	defer file.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return tree.Hash{}, err
	}
	if size > MaxFileSize {
		return tree.Hash{}, syscall.EFBIG
	}
	return tree.Hash(digest.Sum(nil)), nil
}

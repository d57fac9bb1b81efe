package hold

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// maxRead bounds a file that is compared with git's. A larger one never passes.
const maxRead = gitrepo.MaxIndexSize

// read returns a file's content or a link's target, as git would store that.
func read(n *tree.Node, open func() (*os.File, error)) (content []byte, ok bool) {
	if n.Is(tree.Link) {
		return []byte(filepath.ToSlash(string(n.Target))), true
	}
	if !n.Is(tree.File) || n.Size > maxRead {
		return nil, false
	}
	file, err := open()
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content, err = io.ReadAll(io.LimitReader(file, maxRead+1))
	return content, err == nil && len(content) <= maxRead
}

func (c Change) readBefore() ([]byte, bool) { return read(c.Before, c.OpenBefore) }
func (c Change) readAfter() ([]byte, bool)  { return read(c.After, c.OpenAfter) }

// keepsContent reports whether at most the mode has changed.
func (c Change) keepsContent() bool {
	if c.Before == nil || c.After == nil || c.Before.Type != c.After.Type {
		return c.Before == c.After
	}
	if !c.Before.Hash.IsZero() && !c.After.Hash.IsZero() {
		return c.Before.Hash == c.After.Hash
	}
	before, isRead := c.readBefore()
	after, isAlsoRead := c.readAfter()
	return isRead && isAlsoRead && slices.Equal(before, after)
}

func isExecutable(n *tree.Node) bool { return n.Is(tree.File) && n.Mode&0o111 != 0 }

// isNothing reports whether a change lets the host run nothing new.
func (c Change) isNothing() bool {
	return c.keepsContent() && (isExecutable(c.Before) || !isExecutable(c.After))
}

// earlier returns the file or link that the user had at path, with a way to open it.
func (in *inspection) earlier(path string) (*tree.Node, func() (*os.File, error)) {
	if s, isSettled := in.settlements[path]; isSettled {
		return s.Node, func() (*os.File, error) { return in.memory.openSettled(s) }
	}
	n := leaf(in.Before.At(path))
	return n, func() (*os.File, error) { return in.Open(n) }
}

// current is earlier for what is there now.
func current(path string) (*tree.Node, func() (*os.File, error)) {
	return leaf(onHost(path)), func() (*os.File, error) { return tree.Open(path) }
}

// onHost describes the file or link that is at path now, or returns nil.
func onHost(path string) *tree.Node {
	dir, err := tree.OpenDir(paths.Parent(path))
	if err != nil {
		return nil
	}
	defer dir.Close()
	info, err := dir.Lstat(filepath.Base(path))
	if err != nil {
		return nil
	}
	n := tree.NodeOf(info)
	if n.Type == tree.Link {
		target, _ := dir.Readlink(filepath.Base(path)) // If it is gone, it differs from any link.
		n.Target = rawtext.String(target)
	}
	return &n
}

// chmod changes a mode, unless path is a link or leads through one.
func chmod(path string, mode uint32) error {
	dir, err := tree.OpenDir(paths.Parent(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if info, err := dir.Lstat(filepath.Base(path)); err != nil || info.Mode()&os.ModeSymlink != 0 {
		return os.ErrNotExist
	}
	return dir.Chmod(filepath.Base(path), tree.FileMode(mode))
}

// openOnHost opens a file even if its mode keeps its owner from reading it.
func (in *inspection) openOnHost(path string, n *tree.Node) (*os.File, error) {
	file, err := tree.Open(path)
	if !os.IsPermission(err) || chmod(path, n.Mode|0o400) != nil {
		return file, err
	}
	defer chmod(path, n.Mode) //nolint:errcheck // The file is about to be taken away.
	return tree.Open(path)
}

// An openedDir is a directory with the mode that it is to get back.
type openedDir struct {
	path string
	mode uint32
}

// openDirs lets the owner list and enter path and the directories above it in its root, until closeDirs.
func (in *inspection) openDirs(path string) {
	for _, dir := range slices.Backward(slices.Collect(upward(path))) {
		if !in.isInWritable(dir) {
			continue
		}
		if n := onHost(dir); n.Is(tree.Directory) && n.Mode&0o500 != 0o500 && chmod(dir, n.Mode|0o500) == nil {
			in.opened = append(in.opened, openedDir{path: dir, mode: n.Mode})
			clear(in.gitDirs)
		}
	}
}

func (in *inspection) closeDirs() {
	for _, dir := range slices.Backward(in.opened) {
		_ = chmod(dir.path, dir.mode) // It may have gone with the files that it held.
	}
}

func listDir(dir string) (entries []string) {
	listed, _ := os.ReadDir(dir) // What cannot be listed counts as empty.
	for _, entry := range listed {
		entries = append(entries, entry.Name())
	}
	return entries
}

package hardlink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

const (
	// copyPrefix and the original's inode name a copy in the making. If cordon is killed, the original is still
	// shared, so the next start comes to the same name and removes what was left.
	copyPrefix = ".cordon-copy-"
	// lockTimeout bounds the wait for another cordon's copy of one file, since any reader can hold that lock.
	lockTimeout = 30 * time.Second
)

var errChanged = errors.New("it changed meanwhile")

// A replacer puts copies in the place of files. A running sandbox may be changing their directories.
type replacer struct {
	area         *area
	space        *space
	files, bytes atomic.Int64
}

func replaceAll(ctx context.Context, area *area, files []File) (Copied, error) {
	r := &replacer{area: area, space: newSpace(files)}
	dirs := byDirectory(files)
	err := inParallel(ctx, slices.Sorted(maps.Keys(dirs)), func(dir string) error {
		return r.replaceIn(ctx, dir, dirs[dir])
	})
	return Copied{Files: r.files.Load(), Bytes: r.bytes.Load()}, err
}

func (r *replacer) replaceIn(ctx context.Context, path string, files []File) error {
	dir, err := openDir(r.area.rootOf(path), path)
	if isGone(err) {
		return nil
	}
	if err != nil {
		return explain(files[0], err)
	}
	defer dir.Close()
	for _, f := range files {
		if err := r.replace(ctx, dir, f); err != nil {
			return explain(f, err)
		}
	}
	return nil
}

func explain(f File, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", pathErr.Op, pathErr.Err)
	}
	return fmt.Errorf("%s is a hard link to a file outside the writable folders, and cannot be replaced by a copy "+
		"(%w); install without links, or keep writes from it with --read %s or --review",
		f.Path, err, paths.Parent(f.Path))
}

// openDir opens a directory at or beneath root, and refuses one that it reached through a symbolic link.
func openDir(root, path string) (*os.Root, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	isSeparator := func(c rune) bool { return c == filepath.Separator }
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(path, root), isSeparator) {
		sub, err := openSubdir(dir, name)
		dir.Close()
		if err != nil {
			return nil, err
		}
		dir = sub
	}
	return dir, nil
}

func openSubdir(parent *os.Root, name string) (*os.Root, error) {
	named, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !named.IsDir() {
		return nil, errChanged
	}
	// The last dot makes the call fail on anything but a directory, where a FIFO would block it.
	dir, err := parent.OpenRoot(join(name, "."))
	if err != nil {
		return nil, err
	}
	opened, err := dir.Stat(".")
	if err != nil || !os.SameFile(named, opened) {
		dir.Close()
		return nil, errChanged
	}
	return dir, nil
}

// replace leaves alone a name that no longer leads to f, as when another cordon was first.
func (r *replacer) replace(ctx context.Context, dir *os.Root, f File) error {
	name := filepath.Base(f.Path)
	named, err := dir.Lstat(name)
	if isGone(err) || err == nil && !named.Mode().IsRegular() {
		return nil
	}
	source, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	opened, err := fstat(source)
	if err != nil || opened.identity != f.identity() || !opened.isRegular {
		return err
	}
	// Without the lock, a slower cordon could put its copy over one that a command has already changed.
	if err := lock(ctx, source); err != nil {
		return err
	}
	original, err := source.Stat()
	if err != nil {
		return err
	}
	named, err = dir.Lstat(name)
	if isGone(err) || err == nil && !os.SameFile(named, original) {
		return nil
	}
	temp := fmt.Sprint(copyPrefix, f.Inode)
	err = r.writeCopy(dir, temp, source, original, opened)
	if err == nil {
		err = renameOver(dir, temp, name, original)
	}
	if err != nil {
		_ = dir.Remove(temp) // It may not have been made.
		return err
	}
	r.files.Add(1)
	return nil
}

func lock(ctx context.Context, file *os.File) error {
	deadline := time.Now().Add(lockTimeout)
	for ctx.Err() == nil && !tryLock(file) {
		if time.Now().After(deadline) {
			return errors.New("another process keeps it locked")
		}
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}

func (r *replacer) writeCopy(dir *os.Root, name string, source *os.File, original fs.FileInfo, opened info) error {
	_ = dir.Remove(name) // Only a cordon that was killed has left one.
	file, isClone, err := createCopy(dir, name, source)
	if err != nil {
		return err
	}
	if !isClone {
		err = r.copyContent(file, source, opened)
	}
	if err == nil {
		err = copyMetadata(file, source, original)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return dir.Chtimes(name, opened.accessed, original.ModTime())
}

func createEmpty(dir *os.Root, name string) (*os.File, error) {
	return dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (r *replacer) copyContent(to, from *os.File, opened info) error {
	if err := r.space.check(to, opened); err != nil {
		return err
	}
	size, err := io.CopyN(to, from, opened.size)
	r.bytes.Add(size)
	return err
}

// renameOver puts temp in the place of name, unless a write to that would be lost.
func renameOver(dir *os.Root, temp, name string, original fs.FileInfo) error {
	now, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	if !os.SameFile(now, original) || now.Size() != original.Size() || !now.ModTime().Equal(original.ModTime()) {
		return errChanged
	}
	return dir.Rename(temp, name)
}

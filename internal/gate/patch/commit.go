package patch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A transaction can undo each step that it has made.
type transaction struct {
	undo []func() error
	// removed holds the temporary names of removed files, which are deleted on success.
	removed []string
}

// commit writes a draft's files, or rolls back. The steps that are likely to be refused
// come first. Files are overwritten in place, so that each keeps its mode, owner,
// attributes and hard links, and so that a grant on the file alone is enough.
func commit(files []*file) error {
	t := &transaction{}
	for _, step := range []func(*file) error{checkWritable, t.remove, t.create, t.overwrite} {
		for _, f := range files {
			if err := step(f); err != nil {
				return t.rollBack(fmt.Sprintf("Failed to write %s: %v", f.shown, cause(err)))
			}
		}
	}
	for _, path := range t.removed {
		_ = os.Remove(path) // It could be renamed, so this fails only in a race.
	}
	return nil
}

func (t *transaction) rollBack(why string) error {
	for _, undo := range slices.Backward(t.undo) {
		if err := undo(); err != nil {
			why += fmt.Sprintf("\nFailed to undo a part of the patch: %v", err)
		}
	}
	return failure(why)
}

func (f *file) isEdited() bool {
	return f.body != nil && f.body.source != nil && f.body.content != f.body.original
}

func checkWritable(f *file) error {
	if !f.isEdited() {
		return nil
	}
	opened, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return opened.Close()
}

func (t *transaction) remove(f *file) error {
	if !f.removed {
		return nil
	}
	aside := filepath.Join(filepath.Dir(f.path), ".patch-"+strings.ToLower(rand.Text()[:10]))
	if err := os.Rename(f.path, aside); err != nil {
		return err
	}
	t.removed = append(t.removed, aside)
	t.undo = append(t.undo, func() error { return os.Rename(aside, f.path) })
	return nil
}

func (t *transaction) create(f *file) error {
	if f.body == nil || f.body.source != nil {
		return nil
	}
	if err := t.mkdirAll(filepath.Dir(f.path)); err != nil {
		return err
	}
	// A file that is deleted and added again keeps its mode.
	mode := f.body.mode
	if mode == 0 && f.removed && f.onDisk.Mode().IsRegular() {
		mode = f.onDisk.Mode()
	}
	opened, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode.Perm(), 0o666))
	if err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Remove(f.path) })
	if _, err := opened.WriteString(f.body.content); err != nil || mode == 0 {
		return errors.Join(err, opened.Close())
	}
	// The umask may have taken bits from the mode.
	return errors.Join(opened.Chmod(mode), opened.Close())
}

func (t *transaction) mkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := t.mkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Remove(dir) })
	return nil
}

func (t *transaction) overwrite(f *file) error {
	if !f.isEdited() {
		return nil
	}
	t.undo = append(t.undo, func() error { return writeOver(f.path, f.body.original) })
	return writeOver(f.path, f.body.content)
}

// writeOver truncates last, so that on a full disk the old content can still be put back.
func writeOver(path, content string) error {
	opened, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err := opened.WriteString(content); err != nil {
		return errors.Join(err, opened.Close())
	}
	return errors.Join(opened.Truncate(int64(len(content))), opened.Close())
}

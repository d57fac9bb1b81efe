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
	// removed holds the names under which removed files wait for the end.
	removed []string
}

// commit first does what can be refused, and then overwrites. It does that in place,
// so that a file keeps its mode, owner, attributes and other names, and so that a
// grant on it alone is enough.
func commit(files []*file) error {
	t := &transaction{}
	for _, step := range []func(*file) error{t.probe, t.remove, t.create, t.overwrite} {
		for _, f := range files {
			if err := step(f); err != nil {
				return t.rollBack(fmt.Sprintf("Failed to write %s: %v", f.shown, cause(err)))
			}
		}
	}
	for _, path := range t.removed {
		_ = os.Remove(path) // it could be renamed, so only a race keeps it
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

func (*transaction) probe(f *file) error {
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
	t.removed, t.undo = append(t.removed, aside), append(t.undo, func() error { return os.Rename(aside, f.path) })
	return nil
}

func (t *transaction) create(f *file) error {
	if f.body == nil || f.body.source != nil {
		return nil
	}
	if err := t.makeFolder(filepath.Dir(f.path)); err != nil {
		return err
	}
	// One that is deleted and added again is the same file to its user.
	mode := f.body.mode
	if mode == 0 && f.removed && f.onDisk.Mode().IsRegular() {
		mode = f.onDisk.Mode()
	}
	opened, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode.Perm(), 0o666))
	if err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Remove(f.path) })
	if _, err = opened.WriteString(f.body.content); err == nil && mode != 0 {
		err = opened.Chmod(mode) // whatever the umask
	}
	return errors.Join(err, opened.Close())
}

func (t *transaction) makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := t.makeFolder(filepath.Dir(dir))
	if err == nil {
		err = os.Mkdir(dir, 0o777)
	}
	if err == nil {
		t.undo = append(t.undo, func() error { return os.Remove(dir) })
	}
	return err
}

func (t *transaction) overwrite(f *file) error {
	if !f.isEdited() {
		return nil
	}
	t.undo = append(t.undo, func() error { return writeOver(f.path, f.body.original) })
	return writeOver(f.path, f.body.content)
}

// writeOver cuts the file last, so that on a full disk its old content still fits.
func writeOver(path, content string) error {
	opened, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = opened.WriteString(content); err == nil {
		err = opened.Truncate(int64(len(content)))
	}
	return errors.Join(err, opened.Close())
}

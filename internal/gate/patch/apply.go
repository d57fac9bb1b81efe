package patch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// maxFileSize is the largest file that a patch can update, in bytes.
const maxFileSize = 256 << 20

// A file is what one name holds, once the operations so far are applied.
type file struct {
	// path has no symbolic link in its directories.
	path string
	// shown is the name as the patch wrote it.
	shown string
	// onDisk describes what is at path now, and is nil if nothing is.
	onDisk fs.FileInfo
	// removed says that the patch removes what is on disk.
	removed bool
	// body is nil until the content is needed, and after its removal.
	body *body
}

// A body is a file's content, which may have several names.
type body struct {
	content string
	mode    fs.FileMode
	// source is the file that the content was read from, or nil for a new one.
	source fs.FileInfo
	// original is the content as it was read.
	original string
}

func (f *file) exists() bool { return f.body != nil || f.onDisk != nil && !f.removed }

// A draft is the outcome of a patch, before any of it is on disk.
type draft struct {
	dir    string
	files  []*file
	byPath map[string]*file
	bodies []*body
}

// Apply changes all of p's files or none, and returns a summary. Relative paths start at dir.
func (p Patch) Apply(dir string) (summary string, err error) {
	d := &draft{dir: dir, byPath: map[string]*file{}}
	named := p.Paths()
	for i, path := range named {
		named[i] = Anchor(path, dir)
	}
	unlock, err := lock(named)
	if err != nil {
		return "", err
	}
	defer unlock()
	for _, op := range p {
		if err := d.apply(op); err != nil {
			return "", err
		}
	}
	if err := commit(d.files); err != nil {
		return "", err
	}
	return p.summary(), nil
}

// summary lists the added files, then the updated ones, then the deleted ones.
func (p Patch) summary() string {
	var out strings.Builder
	out.WriteString("Success. Updated the following files:\n")
	for kind, letter := range []string{Add: "A", Update: "M", Delete: "D"} {
		for _, op := range p {
			if op.Kind == Kind(kind) {
				fmt.Fprintln(&out, letter, cmp.Or(op.MoveTo, op.Path))
			}
		}
	}
	return out.String()
}

// realDir resolves as much of a directory's path as exists.
func realDir(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if name == "" || dir == "" {
		return filepath.Clean(path)
	}
	return filepath.Join(realDir(dir), name)
}

// Anchor makes a patch's path absolute. It does not expand "~", and does not clean
// the result, since ".." may follow a symbolic link.
func Anchor(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path
}

// file returns the draft's one entry for a path as the patch wrote it.
func (d *draft) file(written string) (*file, error) {
	return d.fileAt(Anchor(written, d.dir), written)
}

func (d *draft) fileAt(path, shown string) (*file, error) {
	const maxPath = 4096
	dir, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." || len(path) > maxPath {
		return nil, errors.New("that is no file's name")
	}
	path = filepath.Join(realDir(dir), name)
	if d.byPath[path] == nil {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrPermission) {
			_, err = os.Stat(path) // This fails alike, and a sandbox that watches for denials sees it.
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
		d.byPath[path] = &file{path: path, shown: shown, onDisk: info}
		d.files = append(d.files, d.byPath[path])
	}
	return d.byPath[path], nil
}

// apply makes the change of one operation in the draft.
func (d *draft) apply(op Operation) error {
	fail := func(what, path string, err error) error {
		return failuref("Failed to %s %s: %v", what, path, cause(err))
	}
	switch op.Kind {
	case Add:
		content := ""
		if len(op.Lines) > 0 {
			content = strings.Join(op.Lines, "\n") + "\n"
		}
		if err := d.create(op.Path, &body{content: content}); err != nil {
			return fail("add file", op.Path, err)
		}
	case Delete:
		if err := d.remove(op.Path); err != nil {
			return fail("delete file", op.Path, err)
		}
	case Update:
		f, b, err := d.read(op.Path)
		if err != nil {
			return fail("read file to update", op.Path, err)
		}
		content, err := edit(b.content, op.Chunks, op.Path)
		if err != nil {
			return err
		}
		if to, _ := d.file(op.MoveTo); op.MoveTo == "" || to == f {
			b.content = content
			return nil
		}
		if err := d.move(op.Path, op.MoveTo, &body{content: content, mode: b.mode}); err != nil {
			return fail("move "+op.Path+" to", op.MoveTo, err)
		}
	}
	return nil
}

func (d *draft) move(from, to string, b *body) error {
	if err := d.remove(from); err != nil {
		return err
	}
	return d.create(to, b)
}

func (d *draft) create(written string, b *body) error {
	f, err := d.file(written)
	if err != nil {
		return err
	}
	if f.exists() {
		return errors.New("it exists already; update it, or delete it first")
	}
	f.body = b
	return nil
}

func (d *draft) remove(written string) error {
	f, err := d.file(written)
	switch {
	case err != nil:
		return err
	case !f.exists():
		return syscall.ENOENT
	case f.body == nil && f.onDisk.IsDir():
		return syscall.EISDIR
	}
	f.body = nil
	f.removed = f.onDisk != nil
	return nil
}

// read returns the file of that name, and the content that it leads to.
func (d *draft) read(written string) (named *file, b *body, err error) {
	if named, err = d.file(written); err != nil {
		return nil, nil, err
	}
	const maxLinks = 40
	f := named
	for links := 0; f.exists() && f.body == nil && f.onDisk.Mode()&fs.ModeSymlink != 0; links++ {
		target, err := os.Readlink(f.path)
		if err != nil {
			return nil, nil, err
		}
		if links == maxLinks {
			return nil, nil, syscall.ELOOP
		}
		if f, err = d.fileAt(Anchor(target, paths.Parent(f.path)), written); err != nil {
			return nil, nil, err
		}
	}
	if f.body == nil {
		f.body, err = d.load(f)
	}
	return named, f.body, err
}

// load reads a file's content. Hard links to one file share a body.
func (d *draft) load(f *file) (*body, error) {
	if f.onDisk == nil {
		// If the sandbox hides the file, this attempt is reported as a denial.
		if _, err := os.ReadFile(f.path); err != nil {
			return nil, err
		}
	}
	if !f.exists() {
		return nil, syscall.ENOENT
	}
	if i := slices.IndexFunc(d.bodies, func(b *body) bool { return os.SameFile(b.source, f.onDisk) }); i >= 0 {
		return d.bodies[i], nil
	}
	// The open precedes the check of the type. A sandbox puts a device in the place of a
	// denied file, and "permission denied" is then the more useful error.
	opened, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if !f.onDisk.Mode().IsRegular() {
		return nil, errors.New("it is no regular file")
	}
	if f.onDisk.Size() > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	}
	var content strings.Builder
	content.Grow(int(f.onDisk.Size()))
	if _, err := io.Copy(&content, opened); err != nil {
		return nil, err
	}
	text := content.String()
	b := &body{content: text, original: text, source: f.onDisk, mode: f.onDisk.Mode()}
	d.bodies = append(d.bodies, b)
	return b, nil
}

// cause drops the path that an error repeats.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

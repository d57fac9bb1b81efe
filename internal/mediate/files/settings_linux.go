package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func (r *request) openSettings(p *place, flags int, mode uint32) notify.Answer {
	switch {
	case isTemporary(flags):
		return notify.Result(unix.EOPNOTSUPP)
	case p.is(unix.S_IFLNK):
		return notify.Result(unix.ELOOP)
	case !r.call.Live():
		return notify.Result(unix.ESRCH)
	}
	file, err := r.openInLayer(p, flags, mode)
	return answerWithFile(file, err, flags)
}

func (r *request) openInLayer(p *place, flags int, mode uint32) (*os.File, error) {
	file, err := r.Layer.Open(p.path, flags, r.creation(p.path, mode))
	if err != nil {
		return nil, err
	}
	if err := r.showDraft(p); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// showDraft lets the command read what it has written at p.
func (r *request) showDraft(p *place) error {
	if draft := r.Layer.Draft(p.path); draft != "" {
		return r.show(p, draft)
	}
	return nil
}

// show mounts a file of the Layer on p, unless it is there. Without mounts, reads are led to it one by one.
func (r *request) show(p *place, file string) error {
	var stat unix.Stat_t
	if err := unix.Lstat(file, &stat); err != nil || r.Show == nil || stat.Dev == p.stat.Dev && stat.Ino == p.stat.Ino {
		return err
	}
	return r.Show(p.path, file)
}

// moveSettings renames a file into, out of or within a guard, by copying it. So no file has a name on both sides.
func (r *request) moveSettings(from, to *place, flags uint) notify.Answer {
	isMovable := func(p *place) bool { return r.entryZone(p.path) == settings || r.entryZone(p.path).isWritable() }
	switch {
	case !isMovable(from) || !isMovable(to), flags&^unix.RENAME_NOREPLACE != 0:
		return notify.Refuse(unix.EXDEV)
	case to.exists && flags != 0:
		return notify.Result(unix.EEXIST)
	case from.path == to.path:
		return notify.Result(nil)
	case from.stat.Size > layer.MaxFileSize:
		return notify.Result(unix.EXDEV)
	case !from.is(unix.S_IFREG) || to.exists && !to.is(unix.S_IFREG) || to.alias != "" || from.alias != "":
		return notify.Result(unix.EXDEV) // A program then copies by itself.
	}
	return r.perform(func() error {
		if err := r.copyFile(from, to); err != nil {
			return err
		}
		if r.zoneOf(from.path) == settings {
			return r.Layer.Remove(from.path, false)
		}
		return unix.Unlinkat(from.dir, from.name, 0)
	})
}

func (r *request) copyFile(from, to *place) error {
	source, err := r.openRegular(from)
	if err != nil {
		return err
	}
	defer source.Close()
	mode := from.stat.Mode & 0o777
	var target *os.File
	if r.zoneOf(to.path) == settings {
		if to.exists {
			_ = r.Layer.Chmod(to.path, 0o600) // A read-only file can be replaced too. If this fails, so does the open.
		}
		target, err = r.openInLayer(to, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, mode)
	} else {
		_ = unix.Unlinkat(to.dir, to.name, 0) // If it stays, the open fails.
		target, err = fileOf(openPlace(&place{dir: to.dir, name: to.name, file: -1},
			unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode))
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, layer.MaxFileSize))
	return errors.Join(err, target.Chmod(os.FileMode(mode)), target.Close())
}

// openRegular opens what the command would read at p.
func (r *request) openRegular(p *place) (*os.File, error) {
	if draft := r.Layer.Draft(p.path); draft != "" {
		return tree.Open(draft)
	}
	if _, err := r.pin(p); err != nil {
		return nil, err
	}
	if !p.is(unix.S_IFREG) {
		return nil, unix.EINVAL
	}
	return fileOf(openPlace(p, unix.O_RDONLY, 0))
}

func fileOf(fd int, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "file"), nil
}

package layer

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A file that the command writes on the host is looked at after firstPoll, and then less often, until it is closed.
const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = time.Second
)

// A Creation gives what a new file gets. Its mode has the umask applied. An id of -1 is the caller's own.
type Creation struct {
	Mode     uint32
	UID, GID int
}

// openFlags are those of a command's open that the layer passes on.
const openFlags = unix.O_ACCMODE | unix.O_APPEND | unix.O_TRUNC | unix.O_SYNC

// Open opens the file at path for the command to write. If that is a draft, Draft returns it from now on.
func (l *Layer) Open(path string, flags int, created Creation) (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	host, err := describe(path)
	switch {
	case err != nil:
		return nil, err
	case host == nil && flags&unix.O_CREAT == 0:
		return nil, unix.ENOENT
	case host == nil && l.isRemade(path):
		return l.remake(path, flags, created)
	case host == nil:
		return l.create(path, flags, created)
	case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
		return nil, unix.EEXIST
	case host.Type == tree.Directory:
		return nil, unix.EISDIR
	case host.Type != tree.File:
		return nil, unix.EACCES
	}
	file, err := l.forWriting(path, host)
	if err != nil {
		return nil, err
	}
	return openHost(file, flags&openFlags, 0)
}

func (l *Layer) create(path string, flags int, created Creation) (*os.File, error) {
	if err := l.takeOver(path, nil); err != nil {
		return nil, err
	}
	file, err := createOnHost(path, flags, created)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil {
		l.entries[path].Inode = tree.NodeOf(info).Inode
	}
	return file, nil
}

// forWriting returns the file that takes the writes to path: a draft, or the host's if the command has made that.
func (l *Layer) forWriting(path string, host *tree.Node) (string, error) {
	e := l.entries[path]
	if e.ownsHostFile(host) {
		return path, l.takeOver(path, host)
	}
	draft := l.file(path, draftSuffix)
	if e != nil && e.Place == inDraft {
		e.isShelved = false
		return draft, nil
	}
	if err := l.keepBefore(path, host); err != nil {
		return "", err
	}
	if err := copyFile(path, draft, host.Mode); err != nil {
		return "", err
	}
	return draft, l.save(&entry{Path: rawtext.String(path), Place: inDraft, Before: host})
}

func (l *Layer) keepBefore(path string, host *tree.Node) error {
	if host.Is(tree.File) && host.Size > MaxFileSize {
		return unix.EFBIG
	}
	if err := l.prepare(); err != nil {
		return err
	}
	l.forget(path)
	if !host.Is(tree.File) {
		return nil
	}
	return copyFile(path, l.file(path, beforeSuffix), 0o600)
}

// takeOver comes before each change to the host's file at path.
func (l *Layer) takeOver(path string, host *tree.Node) error {
	e := l.entries[path]
	if !e.ownsHostFile(host) {
		if err := l.keepBefore(path, host); err != nil {
			return err
		}
		e = &entry{Path: rawtext.String(path), Place: onHost, Before: host}
	}
	e.Left, e.Inode = tree.Hash{}, 0
	l.written[path] = true
	if !e.isPolled {
		e.isPolled = true
		l.poll(e, firstPoll)
	}
	return l.save(e)
}

// poll notes what the command has left in a file, once it has closed that.
func (l *Layer) poll(e *entry, delay time.Duration) {
	time.AfterFunc(delay, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		path := string(e.Path)
		if l.entries[path] != e {
			return
		}
		host, _ := describe(path) // Without a file there is nothing to note.
		if host.Is(tree.File) && hasWriter(path) {
			l.poll(e, min(2*delay, lastPoll))
			return
		}
		e.isPolled = false
		if host.Is(tree.File) {
			e.Left, _ = hashOf(path) // Without it, all that comes later counts as the command's.
			_ = l.save(e)            // The same holds after a kill.
		}
	})
}

// change makes a change to the host's entry at path, unless check finds that it would fail.
func (l *Layer) change(path string, check func(*tree.Node) error, act func(dir *os.Root, name string) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	host, err := describe(path)
	if err != nil {
		return err
	}
	if err := check(host); err != nil {
		return err
	}
	if err := l.takeOver(path, host); err != nil {
		return err
	}
	return inParent(path, act)
}

func isFree(host *tree.Node) error {
	if host != nil {
		return unix.EEXIST
	}
	return nil
}

// Mkdir makes a directory.
func (l *Layer) Mkdir(path string, created Creation) error {
	return l.change(path, isFree, func(dir *os.Root, name string) error {
		if err := dir.Mkdir(name, 0o700); err != nil {
			return err
		}
		// Its owner keeps every right, so that nothing in it is hidden.
		mode := fs.FileMode(created.Mode | 0o700).Perm()
		return errors.Join(dir.Lchown(name, created.UID, created.GID), dir.Chmod(name, mode))
	})
}

// Symlink makes a symbolic link.
func (l *Layer) Symlink(target, path string, created Creation) error {
	return l.change(path, isFree, func(dir *os.Root, name string) error {
		if err := dir.Symlink(target, name); err != nil {
			return err
		}
		return dir.Lchown(name, created.UID, created.GID)
	})
}

// Remove is unlink, or with isDir it is rmdir.
func (l *Layer) Remove(path string, isDir bool) error {
	check := func(host *tree.Node) error {
		switch {
		case host == nil:
			return unix.ENOENT
		case isDir && host.Type != tree.Directory:
			return unix.ENOTDIR
		case !isDir && host.Type == tree.Directory:
			return unix.EISDIR
		case isDir && hasEntries(path):
			return unix.ENOTEMPTY
		default:
			return nil
		}
	}
	return l.change(path, check, (*os.Root).Remove)
}

func hasEntries(path string) bool {
	dir, err := openHost(path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// Chmod changes a file's mode. A directory keeps its own. If that takes a draft, Draft returns it from now on.
func (l *Layer) Chmod(path string, mode uint32) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	host, err := describe(path)
	switch {
	case err != nil:
		return err
	case host == nil:
		return unix.ENOENT
	case host.Type != tree.File:
		return nil
	}
	file, err := l.forWriting(path, host)
	if err != nil {
		return err
	}
	// Its owner can always read it, so that it can be held.
	readable := fs.FileMode(mode | 0o400).Perm()
	return inParent(file, func(dir *os.Root, name string) error { return dir.Chmod(name, readable) })
}

// SetTimes changes a file's times, on which nothing depends that the host runs.
func (l *Layer) SetTimes(path string, times []unix.Timespec) error {
	if draft := l.Draft(path); draft != "" {
		path = draft
	}
	file, err := openHost(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.UtimesNanoAt(int(file.Fd()), "", times, unix.AT_EMPTY_PATH)
}

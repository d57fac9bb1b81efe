package gitedit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// lockPatience is how long a run waits for git to finish with the index.
const lockPatience = time.Second

// openHostDir returns a handle on one of the host's directories.
func openHostDir(path string) (*os.File, error) { return open(nil, path, unix.O_PATH|unix.O_DIRECTORY) }

// open follows no link, and does not wait for a FIFO. name is absolute if dir is nil.
func open(dir *os.File, name string, flags uint64) (*os.File, error) {
	at, path := unix.AT_FDCWD, name
	if dir != nil {
		at, path = int(dir.Fd()), filepath.Join(dir.Name(), name)
	}
	how := &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flags&unix.O_PATH == 0 {
		how.Flags |= unix.O_NONBLOCK
	}
	if flags&unix.O_CREAT != 0 {
		how.Mode = 0o644
	}
	fd, err := unix.Openat2(at, name, how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// isGone reports whether a path is missing, or now leads through something else than directories.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// readFile returns the content of a regular file of at most limit bytes.
func readFile(dir *os.File, name string, limit int64) ([]byte, fs.FileInfo, error) {
	file, err := open(dir, name, unix.O_RDONLY)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, nil, fmt.Errorf("%s is no regular file of at most %d MiB", file.Name(), limit>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, info, err
}

func readIndex(gitDir *os.File, isSHA256 bool) (*gitrepo.Index, fs.FileInfo, error) {
	data, info, err := readFile(gitDir, "index", gitrepo.MaxIndexSize)
	if err != nil {
		return nil, nil, err
	}
	index, err := gitrepo.ParseIndex(data, isSHA256, func(name string) ([]byte, error) {
		shared, _, err := readFile(gitDir, name, gitrepo.MaxIndexSize)
		return shared, err
	})
	return index, info, err
}

// An indexWriter changes the flags of an index.
type indexWriter struct {
	gitDir   *os.File
	isSHA256 bool
	// lockName is the file that is made first, and then renamed to be the index.
	lockName string
	patience time.Duration
}

// setSkipped gives the flag a value on the entries that names holds.
func (w indexWriter) setSkipped(names map[string]bool, value bool) error {
	lock, err := w.lock()
	if err != nil {
		return err
	}
	err = errors.Join(w.fill(lock, names, value), lock.Close())
	dir := int(w.gitDir.Fd())
	if err == nil {
		err = unix.Renameat(dir, w.lockName, dir, "index")
	}
	if err != nil {
		_ = unix.Unlinkat(dir, w.lockName, 0) // The first error is the one to report.
	}
	return err
}

func (w indexWriter) lock() (*os.File, error) {
	deadline := time.Now().Add(w.patience)
	for {
		file, err := open(w.gitDir, w.lockName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%s exists", filepath.Join(w.gitDir.Name(), w.lockName))
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// fill writes the changed index to lock. It keeps the index's time, by which git tells the
// files that may have changed in the moment when they were staged.
func (w indexWriter) fill(lock *os.File, names map[string]bool, value bool) error {
	index, info, err := readIndex(w.gitDir, w.isSHA256)
	if err != nil {
		return err
	}
	setSkipped(index, names, value)
	if _, err := lock.Write(index.Encode()); err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	// These fail for an owner that is not mapped, and on a file system without modes. Git can do without.
	_ = lock.Chown(int(stat.Uid), int(stat.Gid))
	_ = lock.Chmod(info.Mode().Perm())
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(info.ModTime().UnixNano())}
	return unix.UtimesNanoAt(int(w.gitDir.Fd()), w.lockName, times, unix.AT_SYMLINK_NOFOLLOW)
}

// setSkipped reports whether it changed a flag. It flags no side of a conflict.
func setSkipped(index *gitrepo.Index, names map[string]bool, value bool) (changed bool) {
	for i, e := range index.Entries {
		if names[e.Name] && e.Skipped != value && (e.Skipped || !e.Unmerged()) {
			index.Entries[i].Skipped = value
			changed = true
		}
	}
	return changed
}

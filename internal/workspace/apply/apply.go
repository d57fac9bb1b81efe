// Package apply writes changes to the user's files, for `cordon changes apply` and for `cordon undo`. It follows
// no symbolic link, and takes paths of any length. It puts every new file on disk before it replaces or deletes
// any, but for one in a new directory's way. So a full disk loses nothing, and after a crash the same Job completes it.
//
// Its callers look for conflicts first. It writes what it is told to.
package apply

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// Checkpoint is called between any two steps. Tests kill the process there.
var Checkpoint = func() {}

// A Step says what is to be at a path.
type Step struct {
	// Path is a real path.
	Path string
	// Node is nil to have nothing there. Its Modified is the time to set, or else zero.
	Node *tree.Node
	// Open returns the content of a file. If it is nil, the content is Text.
	Open func() (*os.File, error)
	Text string
	// Finish, if set, may add to a new file what a Node does not hold. Its mode is set afterwards.
	Finish func(*os.File)
	// SameAs, if set, is the path of an earlier Step whose file this one is a hard link to.
	SameAs string
	// From, if set, is where the Node lies now, in the same root. It is renamed before anything is deleted.
	From string
	// Recursive lets a directory at Path be removed with what it still holds.
	Recursive bool
}

// A Job is one application of changes.
type Job struct {
	// ID goes into the names under which new files wait.
	ID string
	// Steps are sorted by path. A directory that one of them needs must exist, or have a Step too.
	Steps []Step
	// Roots hold the Steps. A directory in one that its mode keeps from being written is opened for the time.
	Roots []string
	// Closed holds the modes to give back to such directories. Run adds to it, and first calls Opening, if that
	// is set, so that a caller can save it for the Job that follows a crash.
	Closed  map[string]uint32
	Opening func() error
	// Progress, if set, is told of each part that is done.
	Progress func(done, total int)

	cursor tree.Cursor
	done   int
}

// Temporary returns where the new file for path waits.
func Temporary(id, path string) string {
	return tree.Join(paths.Parent(path), ".cordon-"+id+"-"+state.Key(path))
}

// IsTemporary reports whether path is one that Temporary returns.
func IsTemporary(id, path string) bool {
	return strings.HasPrefix(filepath.Base(path), ".cordon-"+id+"-")
}

// Run carries out the Steps.
func (j *Job) Run() error {
	defer j.cursor.Close()
	if err := j.stageAll(); err != nil {
		return errors.Join(err, j.Abandon())
	}
	if err := j.moveAll(); err != nil {
		return errors.Join(err, j.Abandon())
	}
	var parents []string
	for _, step := range slices.Backward(j.Steps) {
		var err error
		if !step.Node.Is(tree.Directory) && step.From == "" {
			err = j.at(step.Path, func(dir *os.Root, name string) error { return j.putInPlace(dir, name, step) })
		}
		// What is to be deleted in a missing directory is gone already.
		if err != nil && (step.Node != nil || !isAbsent(err)) {
			return err
		}
		parents = append(parents, paths.Parent(step.Path))
		j.advance()
	}
	slices.Sort(parents)
	return errors.Join(Flush(slices.Compact(parents)), j.setModes(j.Steps))
}

func (j *Job) moveAll() error {
	for _, step := range j.Steps {
		if step.From == "" {
			continue
		}
		top := paths.Parent(step.From)
		for !paths.Within(step.Path, top) {
			top = paths.Parent(top)
		}
		dir, err := tree.OpenDir(top)
		if err != nil {
			return err
		}
		Checkpoint()
		err = dir.Rename("."+step.From[len(top):], "."+step.Path[len(top):])
		dir.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Abandon clears up after a Job that was cut short. It removes the waiting files, and closes the Closed directories.
func (j *Job) Abandon() error {
	defer j.cursor.Close()
	j.RemoveTemporaries()
	return j.setModes(nil)
}

// RemoveTemporaries removes the files that wait under their temporary names, as far as it can.
func (j *Job) RemoveTemporaries() {
	defer j.cursor.Close()
	for _, step := range j.Steps {
		if dir, err := j.cursor.Parent(step.Path); err == nil && step.Node != nil {
			_ = dir.Remove(filepath.Base(Temporary(j.ID, step.Path))) // Most have none.
		}
	}
}

// advance reports progress. Each Step counts twice: when it is staged, and when it is in place.
func (j *Job) advance() {
	j.done++
	if j.Progress != nil {
		j.Progress(j.done, 2*len(j.Steps))
	}
}

// at calls act with the directory that holds path. If modes are in the way, it opens the directories above.
func (j *Job) at(path string, act func(dir *os.Root, name string) error) error {
	Checkpoint()
	err := j.withAccess(path, func() error {
		dir, err := j.cursor.Parent(path)
		if err != nil {
			return err
		}
		return act(dir, filepath.Base(path))
	})
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno // The path in the error may be a temporary one.
	}
	return fmt.Errorf("%s: %w", path, err)
}

// stageAll makes the new directories, and the new files under their temporary names.
func (j *Job) stageAll() error {
	var temporaries []string
	for _, step := range j.Steps {
		var err error
		switch {
		case step.From != "":
		case step.Node.Is(tree.Directory):
			err = j.makeDir(step)
		case step.Node != nil:
			temporary := Temporary(j.ID, step.Path)
			temporaries = append(temporaries, temporary)
			err = j.at(step.Path, func(dir *os.Root, _ string) error {
				return j.stage(dir, filepath.Base(temporary), step)
			})
		}
		if err != nil {
			return err
		}
		j.advance()
	}
	return Flush(temporaries)
}

func (j *Job) makeDir(step Step) error {
	if err := j.findDir(step.Path); err == nil {
		return nil
	}
	return j.at(step.Path, func(dir *os.Root, name string) error {
		info, err := dir.Lstat(name)
		if err == nil && info.IsDir() {
			return nil
		}
		if err == nil {
			if err := dir.Remove(name); err != nil {
				return err
			}
			Checkpoint()
		}
		if err := dir.Mkdir(name, 0o700); err != nil {
			return err
		}
		giveOwner(dir, name, step.Node)
		return dir.Chmod(name, tree.FileMode(step.Node.Mode|0o700))
	})
}

// giveOwner keeps a file its owner's where root works in another user's files. Others cannot give files away.
func giveOwner(dir *os.Root, name string, n *tree.Node) {
	if n.UID != 0 || n.GID != 0 {
		_ = dir.Lchown(name, int(n.UID), int(n.GID))
	}
}

// stage makes a Step's file under name.
func (j *Job) stage(dir *os.Root, name string, step Step) error {
	if err := dir.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// If the hard link fails, as it does across file systems, the file becomes a copy.
	if step.SameAs != "" {
		if err := link(Temporary(j.ID, step.SameAs), dir, name); err == nil {
			return nil
		}
	}
	switch n := step.Node; n.Type {
	case tree.Link:
		if err := dir.Symlink(string(n.Target), name); err != nil {
			return err
		}
		giveOwner(dir, name, n)
		return setLinkTime(dir, name, n.Modified)
	case tree.Pipe:
		if err := makePipe(dir, name); err != nil {
			return err
		}
		giveOwner(dir, name, n)
		return errors.Join(dir.Chmod(name, tree.FileMode(n.Mode)), setTime(dir, name, n.Modified))
	default:
		return writeFile(dir, name, step)
	}
}

// WriteContent gives an empty file the content of a Step's.
func (s Step) WriteContent(file *os.File) error {
	if s.Open == nil {
		_, err := file.WriteString(s.Text)
		return err
	}
	source, err := s.Open()
	if err != nil {
		return fmt.Errorf("its content cannot be had: %v", err) //nolint:errorlint // The cause is not the path's own.
	}
	defer source.Close()
	return tree.Copy(file, source)
}

func writeFile(dir *os.Root, name string, step Step) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := step.WriteContent(file); err != nil {
		file.Close()
		return err
	}
	giveOwner(dir, name, step.Node)
	if step.Finish != nil {
		step.Finish(file)
	}
	err = errors.Join(file.Chmod(tree.FileMode(step.Node.Mode)), setTime(dir, name, step.Node.Modified))
	// Flush could not open this file again.
	if step.Node.Mode&0o400 == 0 {
		err = errors.Join(err, file.Sync())
	}
	return errors.Join(err, file.Close())
}

func setTime(dir *os.Root, name string, modified int64) error {
	if modified == 0 {
		return nil
	}
	return dir.Chtimes(name, time.Time{}, time.Unix(0, modified))
}

// putInPlace renames a Step's staged file into place, or deletes its path. It must be called for a
// directory after all that was in it.
func (j *Job) putInPlace(dir *os.Root, name string, step Step) error {
	info, err := dir.Lstat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && (info.IsDir() || step.Node == nil) {
		remove := dir.Remove
		if info.IsDir() && step.Recursive {
			remove = func(name string) error { return removeAll(dir, name) }
		}
		if err := remove(name); err != nil {
			return err
		}
		Checkpoint()
	}
	if step.Node == nil {
		return nil
	}
	return dir.Rename(filepath.Base(Temporary(j.ID, step.Path)), name)
}

// removeAll also removes read-only directories.
func removeAll(dir *os.Root, name string) error {
	if err := dir.RemoveAll(name); err == nil {
		return nil
	}
	openAll(dir, name)
	return dir.RemoveAll(name)
}

// openAll gives the owner every right on a directory and on those beneath it, as far as it can.
func openAll(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700) // If this fails, so does the removal.
	dir, err := tree.OpenSubdir(parent, name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		openAll(dir, entry.Name())
	}
}

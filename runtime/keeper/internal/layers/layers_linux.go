package layers

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

const (
	runPrefix = "run-"
	// spareName is the directory of a run that wrote nothing. Making and removing one takes a tenth of a start.
	spareName = "spare"
)

// A Lease is one run's hold on a cache.
type Lease struct {
	dir string
	// Lower holds the layers, newest first.
	Lower []*os.File
	// run holds the upper and work directories, if this run's writes are kept.
	run *os.File
	// sweepErr is the failure, if any, to remove the directories of killed runs.
	sweepErr error
}

// Acquire locks the layers in dir. With keep it also makes a directory to write to.
func Acquire(dir string, keep bool) (*Lease, error) {
	l := &Lease{dir: dir}
	// The oldest is locked first, since a merge moves files into an older layer.
	for _, number := range layerNumbers(dir) {
		layer, err := state.Lock(l.layer(number), state.Shared)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		l.Lower = slices.Insert(l.Lower, 0, layer)
	}
	var err error
	if keep {
		run := filepath.Join(dir, runPrefix+rand.Text()[:10])
		_ = unix.Rename(filepath.Join(dir, spareName), run) // Without one, the directory is new.
		l.run, err = state.LockNew(run, state.Exclusive)
	}
	return l, err
}

// Scratch returns the directory for the overlay's upper and work directories. It may have them already, empty.
func (l *Lease) Scratch() string { return l.run.Name() }

// PrepareRelease does the part of Release that need not wait for the run's end. The overlay must be mounted.
func (l *Lease) PrepareRelease() {
	if l.run == nil {
		return
	}
	// With these the kernel refuses to mount a volatile overlay again, but no run's directory is used twice.
	// What cannot be removed now, Release removes.
	marker := l.Scratch() + "/work/work/incompat"
	_ = unix.Unlink(marker + "/volatile/dirty")
	_ = unix.Rmdir(marker + "/volatile")
	_ = unix.Rmdir(marker)
	l.sweepErr = l.sweep()
}

// Release makes what the run wrote a layer. Nothing may use the overlay any more.
func (l *Lease) Release() error {
	for _, layer := range l.Lower {
		layer.Close()
	}
	if l.run == nil {
		return nil
	}
	defer l.run.Close()
	if isEmpty(l.Scratch()+"/upper") && isEmpty(l.Scratch()+"/work/work") &&
		unix.Rename(l.Scratch(), filepath.Join(l.dir, spareName)) == nil {
		return l.sweepErr
	}
	keepErr := l.keepWrites()
	return errors.Join(keepErr, os.RemoveAll(l.Scratch()), l.sweepErr)
}

func (l *Lease) keepWrites() error {
	upper := filepath.Join(l.Scratch(), "upper")
	err := unix.Rmdir(upper) // It is empty if the run wrote nothing.
	switch {
	case errors.Is(err, unix.ENOTEMPTY):
		if err := l.flush(upper); err != nil {
			return fmt.Errorf("flush the layer: %w", err)
		}
		return errors.Join(l.commit(upper), l.compact())
	case errors.Is(err, unix.ENOENT):
		return nil // The overlay was never mounted.
	default:
		return err
	}
}

func isEmpty(path string) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func (l *Lease) layer(number int) string { return filepath.Join(l.dir, strconv.Itoa(number)) }

func layerNumbers(dir string) (numbers []int) {
	entries, _ := os.ReadDir(dir) // A cache that has no directory yet has no layers.
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// commit makes upper the newest layer. Another run may take a number first, and then the next is tried.
func (l *Lease) commit(upper string) error {
	for {
		next := slices.Max(append(layerNumbers(l.dir), 0)) + 1
		err := unix.Renameat2(unix.AT_FDCWD, upper, unix.AT_FDCWD, l.layer(next), unix.RENAME_NOREPLACE)
		if !errors.Is(err, unix.EEXIST) {
			return os.NewSyscallError("commit the layer", err)
		}
	}
}

// compact merges the newest layers, as far down as nobody uses them.
func (l *Lease) compact() error {
	var free []*os.File
	for _, number := range slices.Backward(layerNumbers(l.dir)) {
		layer, err := state.Lock(l.layer(number), state.IfFree)
		if err != nil {
			break
		}
		defer layer.Close()
		free = slices.Insert(free, 0, layer)
	}
	// The oldest is merged first, so that no file ever moves beneath an older version of itself.
	for i := 1; i < len(free); i++ {
		if err := merge(free[i].Name(), free[0].Name()); err != nil {
			return fmt.Errorf("merge a layer: %w", err)
		}
	}
	return nil
}

// sweep drops what killed runs wrote. It was never synced, and may be torn.
func (l *Lease) sweep() error {
	entries, err := os.ReadDir(l.dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), runPrefix) {
			continue
		}
		if abandoned, lockErr := state.Lock(filepath.Join(l.dir, entry.Name()), state.IfFree); lockErr == nil {
			err = errors.Join(err, os.RemoveAll(abandoned.Name()), abandoned.Close())
		}
	}
	return err
}

package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// newDirs are the directories that were made for a sandbox, each after its parent.
type newDirs struct {
	mu    sync.Mutex
	paths []string
	// claimed holds those that a command has asked to make itself.
	claimed []string
}

// resolve returns a Plan that has no NewDirs, having made those.
func (d *newDirs) resolve(resolve func() (*plan.Plan, error)) (*plan.Plan, error) {
	p, err := resolve()
	if err != nil || len(p.NewDirs) == 0 {
		return p, err
	}
	for _, dir := range p.NewDirs {
		if err := d.make(dir); err != nil {
			return nil, fmt.Errorf("--write: %w", err)
		}
	}
	return resolve()
}

func (d *newDirs) make(dir string) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := d.make(filepath.Dir(dir)); err != nil {
		return err
	}
	switch err := os.Mkdir(dir, 0o777); {
	case errors.Is(err, fs.ErrExist):
		return nil // Another run was quicker.
	case err != nil:
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.paths = append(d.paths, dir)
	return nil
}

// claim reports, once for each, whether a directory is among them. A command's mkdir then succeeds, as on the host.
func (d *newDirs) claim(dir string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	isNew := slices.Contains(d.paths, dir) && !slices.Contains(d.claimed, dir)
	if isNew {
		d.claimed = append(d.claimed, dir)
	}
	return isNew
}

// removeUnused removes those that no command wanted, unless a change set may be applied there.
func (d *newDirs) removeUnused(rec *Recorder) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, dir := range slices.Backward(d.paths) {
		if rec.Changes == "" && !slices.Contains(d.claimed, dir) {
			_ = syscall.Rmdir(dir) // One that holds anything stays.
		}
	}
}

package view

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// The methods in this file change the tree of a running sandbox, and so come after Follow.

// PrepareLatePins covers each writable directory with a copy of itself. Pin then mounts in the covered
// one, so that renames across a pin do not fail with EXDEV. Only the first call acts, and it must come
// before any command has its working directory there.
func (v *View) PrepareLatePins(writableDirs []string) error {
	if v.covered != nil {
		return nil
	}
	v.covered = map[string]*os.File{}
	return v.inSandbox(func() error {
		for _, dir := range slices.Sorted(slices.Values(writableDirs)) {
			if paths.IsRoot(dir) {
				continue // A mount there would cover nothing.
			}
			if err := v.coverDir(dir); err != nil {
				return fmt.Errorf("mount %s again: %w", dir, err)
			}
		}
		return nil
	})
}

func (v *View) coverDir(dir string) error {
	target, err := openPath(v.root, dir)
	if err != nil {
		return err
	}
	v.covered[dir] = target
	return cover(target, nil)
}

// Pin keeps paths from being renamed or removed. It skips those that are pinned already.
func (v *View) Pin(names []string) error {
	var unpinned []*os.File
	defer func() {
		for _, target := range unpinned {
			target.Close()
		}
	}()
	for _, name := range names {
		target, err := v.openCovered(name)
		if isOutOfReach(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("pin %s: %w", name, err)
		}
		if pinned, _ := isMountRoot(target); pinned {
			target.Close()
		} else {
			unpinned = append(unpinned, target)
		}
	}
	if len(unpinned) == 0 {
		return nil
	}
	return v.inSandbox(func() error {
		// Inner paths come first, so that the copy of a directory has the pins beneath it.
		for _, target := range slices.Backward(unpinned) {
			if err := cover(target, nil); err != nil && !isGone(err) {
				return fmt.Errorf("pin %s: %w", target.Name(), err)
			}
		}
		return nil
	})
}

// openCovered opens a path in the covered mount of the nearest writable directory above it, if there is one.
func (v *View) openCovered(name string) (*os.File, error) {
	for dir := paths.Parent(name); !paths.IsRoot(dir); dir = paths.Parent(dir) {
		if covered := v.covered[dir]; covered != nil {
			return openHandle(covered, name[len(dir):], unix.O_NOFOLLOW)
		}
	}
	return openHandle(v.root, name, unix.O_NOFOLLOW)
}

// Restrict adds a mount that takes something away, and renews it from then on.
func (v *View) Restrict(added *configs.Mount) error {
	m := parse(added)
	if !m.restricts() {
		return fmt.Errorf("a running sandbox takes no grant, such as that of %s", m.Destination)
	}
	m.inPlace = m.Device == "bind" && m.Source == m.Destination
	if err := v.mount(m); err != nil && !isOutOfReach(err) {
		return fmt.Errorf("guard %s: %w", m.Destination, err)
	}
	v.Forget(m.Destination)
	v.renewable = append(v.renewable, m)
	slices.SortStableFunc(v.renewable, func(a, b mount) int { return strings.Compare(a.Destination, b.Destination) })
	return nil
}

// mountInPlace makes read-only what the sandbox sees at a path. A bind mount of the host's
// directory would uncover what is masked beneath it.
func (v *View) mountInPlace(m mount) error {
	target, err := openPath(v.root, m.Destination)
	if err != nil {
		return err
	}
	defer target.Close()
	return v.inSandbox(func() error { return cover(target, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}) })
}

// Forget stops renewing the mount at a path.
func (v *View) Forget(path string) {
	v.renewable = slices.DeleteFunc(v.renewable, func(m mount) bool { return m.Destination == path })
}

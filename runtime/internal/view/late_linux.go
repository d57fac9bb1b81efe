package view

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// These change a View that commands already live in, and so come after Follow.

// Underlay covers each writable directory with a copy of itself, and keeps the covered
// one for Pin. It acts once, before any command has its working directory there.
func (v *View) Underlay(roots []string) error {
	if v.underlays != nil {
		return nil
	}
	v.underlays = map[string]*os.File{}
	return v.inside(func() error {
		for _, root := range slices.Sorted(slices.Values(roots)) {
			if paths.IsRoot(root) {
				continue // a mount there would cover nothing
			}
			covered, err := openPath(v.root, root)
			if err == nil {
				v.underlays[root], err = covered, cover(covered, nil)
			}
			if err != nil {
				return fmt.Errorf("mount %s again: %w", root, err)
			}
		}
		return nil
	})
}

// cover mounts a copy of all that is at target onto it.
func cover(target *os.File, attributes *unix.MountAttr) error {
	tree, err := cloneHandle(target, unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := setAttributes(tree, unix.AT_RECURSIVE, attributes); err != nil {
		return err
	}
	return moveMount(tree, target)
}

// Pin pins those of names that are not pinned yet.
func (v *View) Pin(names []string) error {
	var loose []*os.File
	defer func() {
		for _, target := range loose {
			target.Close()
		}
	}()
	for _, name := range names {
		target, err := v.openUnderlaid(name)
		if isGone(err) || errors.Is(err, unix.EACCES) {
			continue
		}
		if err != nil {
			return fmt.Errorf("pin %s: %w", name, err)
		}
		if pinned, _ := isMountRoot(target); pinned {
			target.Close()
		} else {
			loose = append(loose, target)
		}
	}
	if len(loose) == 0 {
		return nil
	}
	return v.inside(func() error {
		// Inner ones first, so that the copy of a directory has the pins beneath it.
		for _, target := range slices.Backward(loose) {
			if err := cover(target, nil); err != nil && !isGone(err) {
				return fmt.Errorf("pin %s: %w", target.Name(), err)
			}
		}
		return nil
	})
}

func (v *View) openUnderlaid(name string) (*os.File, error) {
	for dir := paths.Parent(name); !paths.IsRoot(dir); dir = paths.Parent(dir) {
		if covered := v.underlays[dir]; covered != nil {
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
	if err := v.mount(m); err != nil && !isGone(err) && !errors.Is(err, unix.EACCES) {
		return fmt.Errorf("guard %s: %w", m.Destination, err)
	}
	v.Forget(m.Destination)
	v.renewable = append(v.renewable, m)
	slices.SortStableFunc(v.renewable, func(a, b mount) int { return strings.Compare(a.Destination, b.Destination) })
	return nil
}

// mountInPlace makes read-only what the sandbox sees at a path. The host's own
// directory would cover the masks beneath it.
func (v *View) mountInPlace(m mount) error {
	target, err := openPath(v.root, m.Destination)
	if err != nil {
		return err
	}
	defer target.Close()
	return v.inside(func() error { return cover(target, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}) })
}

// Forget renews the mount at a path no more.
func (v *View) Forget(path string) {
	v.renewable = slices.DeleteFunc(v.renewable, func(m mount) bool { return m.Destination == path })
}

package view

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// Grant opens a path in a running sandbox. The first mount is that path's, and the others restrict it.
// They are put together elsewhere, so that no command sees the first alone.
func (v *View) Grant(mounts []*configs.Mount, pins []string) error {
	granted := parse(mounts[0])
	draft, err := v.newDraft(mounts)
	if err != nil {
		return err
	}
	defer unix.Unmount(draft.rootfs, unix.MNT_DETACH) //nolint:errcheck // The keeper's end removes it too.
	defer draft.root.Close()
	source, err := openPath(draft.root, granted.Destination)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := v.openWay(granted.Destination, isDir(source)); err != nil {
		return fmt.Errorf("make a mount point: %w", err)
	}
	// As at the start, the pins lie beneath the writable mount.
	if err := v.attachCopy(source, granted, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return err
	}
	v.renewable = slices.DeleteFunc(v.renewable, func(m mount) bool {
		return paths.Within(m.Destination, granted.Destination)
	})
	v.renewable = append(v.renewable, draft.renewable...)
	if granted.restricts() {
		return nil
	}
	if v.covered != nil {
		if v.covered[granted.Destination], err = openPath(v.root, granted.Destination); err != nil {
			return err
		}
	}
	if err := v.Pin(pins); err != nil {
		return err
	}
	return v.attachCopy(source, granted, nil)
}

// newDraft builds a View that no sandbox has.
func (v *View) newDraft(mounts []*configs.Mount) (*View, error) {
	stage, err := v.newScratch(nil)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(stage+"/root", 0o700); err != nil {
		return nil, err
	}
	draft, err := New(stage, stage+"/root", true)
	if err != nil {
		return nil, err
	}
	var layout Layout
	for _, m := range mounts {
		layout.mounts = append(layout.mounts, parse(m))
	}
	if err := draft.Build(layout); err != nil {
		return nil, errors.Join(err, draft.root.Close(), unix.Unmount(draft.rootfs, unix.MNT_DETACH))
	}
	return draft, nil
}

// attachCopy mounts a copy of the tree at source in the sandbox.
func (v *View) attachCopy(source *os.File, m mount, attributes *unix.MountAttr) error {
	tree, err := cloneWith(source, unix.AT_RECURSIVE, attributes)
	if err != nil {
		return err
	}
	defer tree.Close()
	return v.place(tree, m)
}

// openWay makes a mount point, and lets a command pass the closed directories above it. It changes only a
// tmpfs of the sandbox's.
func (v *View) openWay(name string, asDir bool) error {
	if paths.IsRoot(name) {
		return nil
	}
	if err := v.openWay(path.Dir(name), true); err != nil {
		return err
	}
	dir, err := v.writableTmpfs(path.Dir(name))
	if dir == nil {
		return err
	}
	defer dir.Close()
	if stat, err := fstat(dir); err == nil && stat.Mode&0o100 == 0 {
		if err := os.Chmod(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()), 0o555); err != nil {
			return err
		}
	}
	if asDir {
		err = unix.Mkdirat(int(dir.Fd()), path.Base(name), 0o755)
	} else {
		err = unix.Mknodat(int(dir.Fd()), path.Base(name), unix.S_IFREG|0o444, 0)
	}
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

// writableTmpfs returns a directory on a writable mount that is attached nowhere, or nil if it is not
// in a tmpfs of the sandbox's.
func (v *View) writableTmpfs(name string) (dir *os.File, err error) {
	inside, err := openPath(v.root, name)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	if stat, err := fstat(inside); err != nil || !slices.Contains(v.tmpfs, stat.Dev) {
		return nil, err
	}
	err = v.inSandbox(func() (err error) {
		dir, err = cloneWith(inside, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
		return err
	})
	return dir, err
}

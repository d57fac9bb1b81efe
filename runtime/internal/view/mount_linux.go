package view

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/specs"
)

// restrictions pairs the flags of mount(2) with those of mount_setattr(2).
var restrictions = []struct {
	flag      int
	attribute uint64
}{
	{unix.MS_RDONLY, unix.MOUNT_ATTR_RDONLY},
	{unix.MS_NOSUID, unix.MOUNT_ATTR_NOSUID},
	{unix.MS_NODEV, unix.MOUNT_ATTR_NODEV},
	{unix.MS_NOEXEC, unix.MOUNT_ATTR_NOEXEC},
	{unix.MS_NOSYMFOLLOW, unix.MOUNT_ATTR_NOSYMFOLLOW},
}

func (v *View) mount(m *configs.Mount) error {
	if m.Destination == "/" {
		return errors.New("a sandbox's root is the host's, and takes no mount")
	}
	options := strings.FieldsFunc(m.Data, func(r rune) bool { return r == ',' })
	mayBeGone := slices.Contains(options, specs.OptionNoFail)
	data := strings.Join(slices.DeleteFunc(options, func(option string) bool { return option == specs.OptionNoFail }), ",")

	var err error
	switch {
	case m.Device != "bind":
		err = v.mountFresh(m, data)
	case data != "":
		err = fmt.Errorf("a bind mount does not take %q", data)
	default:
		err = v.mountBind(m)
	}
	if mayBeGone && errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func (v *View) mountBind(m *configs.Mount) error {
	var depth uint
	if m.Flags&unix.MS_REC != 0 {
		depth = unix.AT_RECURSIVE
	}
	tree, err := clone(m.Source, depth, m.RecAttr)
	if err != nil {
		return err
	}
	defer tree.Close()

	var own unix.MountAttr
	for _, r := range restrictions {
		if m.Flags&r.flag != 0 {
			own.Attr_set |= r.attribute
		}
	}
	if err := setAttributes(tree, 0, &own); err != nil {
		return err
	}
	if m.IDMapping != nil {
		if err := mapIDs(tree, m.IDMapping); err != nil {
			return err
		}
	}
	stat, err := fstat(tree)
	if err != nil {
		return err
	}
	target, err := v.mountPoint(m.Destination, stat.Mode&unix.S_IFMT == unix.S_IFDIR)
	if err != nil {
		return err
	}
	defer target.Close()
	return unix.MoveMount(int(tree.Fd()), "", int(target.Fd()), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func (v *View) mountFresh(m *configs.Mount, data string) error {
	target, err := v.mountPoint(m.Destination, true)
	if err != nil {
		return err
	}
	defer target.Close()
	flags, isScratch := m.Flags, m.Device == "tmpfs"
	if isScratch {
		flags &^= unix.MS_RDONLY
	}
	err = unix.Mount(m.Source, fmt.Sprintf("/proc/self/fd/%d", target.Fd()), m.Device, uintptr(flags), data)
	if err != nil || !isScratch {
		return err
	}
	return v.addScratch(m)
}

func (v *View) addScratch(m *configs.Mount) error {
	root, err := openPath(v.root, m.Destination)
	if err != nil {
		return err
	}
	var fs unix.Statfs_t
	stat, err := fstat(root)
	if err = errors.Join(err, unix.Fstatfs(int(root.Fd()), &fs)); err == nil && fs.Type != unix.TMPFS_MAGIC {
		err = errors.New("it was replaced while it was being mounted")
	}
	if err != nil {
		root.Close()
		return err
	}
	v.scratch[stat.Dev] = scratchMount{root: root, readOnly: m.Flags&unix.MS_RDONLY != 0, dirMode: stat.Mode & 0o755}
	return nil
}

// ReadOnly returns a handle on a file of the host, through a read-only mount
// that is attached nowhere.
func ReadOnly(name string) (*os.File, error) {
	return clone(name, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// clone returns a detached copy of the host's mount at source, with attributes
// set on all of it.
func clone(source string, depth uint, attributes *unix.MountAttr) (*os.File, error) {
	handle, err := openPath(nil, source)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	fd, err := unix.OpenTree(int(handle.Fd()), "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|depth)
	if err != nil {
		return nil, err
	}
	tree := os.NewFile(uintptr(fd), source)
	if err := setAttributes(tree, unix.AT_RECURSIVE, attributes); err != nil {
		tree.Close()
		return nil, err
	}
	return tree, nil
}

func setAttributes(tree *os.File, depth uint, attributes *unix.MountAttr) error {
	if attributes == nil || *attributes == (unix.MountAttr{}) {
		return nil
	}
	return unix.MountSetattr(int(tree.Fd()), "", unix.AT_EMPTY_PATH|depth, attributes)
}

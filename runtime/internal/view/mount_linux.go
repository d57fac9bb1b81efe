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

// A mount is libcontainer's, with cordon's options told from the file system's.
type mount struct {
	*configs.Mount
	own, data []string
	// inPlace marks a bind mount that is made from the sandbox's own tree.
	inPlace bool
}

func parse(m *configs.Mount) mount {
	parsed := mount{Mount: m}
	for option := range strings.FieldsFuncSeq(m.Data, func(r rune) bool { return r == ',' }) {
		switch option {
		case specs.OptionNoFail, specs.OptionPlaceholder, specs.OptionMask, specs.OptionCow, specs.OptionCache, specs.OptionKeep, specs.OptionHold, specs.OptionLayered:
			parsed.own = append(parsed.own, option)
		default:
			parsed.data = append(parsed.data, option)
		}
	}
	return parsed
}

func (m mount) has(option string) bool { return slices.Contains(m.own, option) }

// restricts reports whether losing m could open something.
func (m mount) restricts() bool {
	return m.Flags&unix.MS_RDONLY != 0 || m.RecAttr != nil && m.RecAttr.Attr_set&unix.MOUNT_ATTR_RDONLY != 0
}

// attributes translates the flags of mount(2) to those of mount_setattr(2).
func (m mount) attributes() (set uint64) {
	for flag, attribute := range map[int]uint64{
		unix.MS_RDONLY: unix.MOUNT_ATTR_RDONLY, unix.MS_NOSUID: unix.MOUNT_ATTR_NOSUID, unix.MS_NODEV: unix.MOUNT_ATTR_NODEV,
		unix.MS_NOEXEC: unix.MOUNT_ATTR_NOEXEC, unix.MS_NOSYMFOLLOW: unix.MOUNT_ATTR_NOSYMFOLLOW,
	} {
		if m.Flags&flag != 0 {
			set |= attribute
		}
	}
	return set
}

func (v *View) mount(m mount) error {
	switch {
	case m.Flags&unix.MS_REMOUNT != 0:
		return v.remount(m)
	case m.Destination == "/":
		return errors.New("a sandbox's root is the host's, and takes no mount")
	case m.inPlace:
		return v.mountInPlace(m)
	case m.has(specs.OptionMask):
		return v.mountMask(m)
	case m.Device == "tmpfs":
		return v.mountTmpfs(m)
	case m.Device == "overlay":
		return v.mountOverlay(m)
	case m.Device == specs.TypeSymlink:
		return v.symlink(specs.Symlink{Path: m.Destination, Target: m.Source}, anywhere)
	case m.Device == specs.TypeText:
		return v.mountCopy(m, strings.NewReader(m.Source), 0o600)
	case len(m.data) > 0:
		return fmt.Errorf("a bind mount does not take %q", m.data)
	default:
		return v.mountBind(m)
	}
}

// remount adds attributes to one mount, and not to those beneath it.
func (v *View) remount(m mount) error {
	target, err := openPath(v.root, m.Destination)
	if err != nil {
		return err
	}
	defer target.Close()
	if mounted, err := isMountRoot(target); err == nil && !mounted {
		return errors.New("nothing is mounted there")
	}
	return setAttributes(target, 0, &unix.MountAttr{Attr_set: m.attributes()})
}

// mountMask goes by what is at the path now, which may have changed its kind.
func (v *View) mountMask(m mount) error {
	isDir := m.Device == "tmpfs"
	if target, err := openPath(v.root, m.Destination); err == nil {
		isDir = isFolder(target)
		target.Close()
	} else if m.has(specs.OptionNoFail) {
		return err
	}
	const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	wanted := specs.Mask(m.Destination, isDir)
	m.Mount = &configs.Mount{Device: wanted.Type, Source: wanted.Source, Destination: m.Destination, Flags: flags}
	if !isDir {
		return v.mountBind(m)
	}
	m.data = slices.DeleteFunc(wanted.Options, func(option string) bool { return !strings.Contains(option, "=") })
	return v.mountTmpfs(m)
}

func (v *View) mountBind(m mount) error {
	var depth uint
	if m.Flags&unix.MS_REC != 0 {
		depth = unix.AT_RECURSIVE
	}
	tree, err := clone(m.Source, depth, m.RecAttr)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := setAttributes(tree, 0, &unix.MountAttr{Attr_set: m.attributes()}); err != nil {
		return err
	}
	if m.IDMapping != nil {
		if err := v.mapIDs(tree, m.IDMapping); err != nil {
			return err
		}
	}
	return v.place(tree, m)
}

func (v *View) mountTmpfs(m mount) error {
	attributes, furnishing := m.attributes(), v.own != nil
	if furnishing {
		attributes &^= unix.MOUNT_ATTR_RDONLY
	}
	tree, err := newTmpfs(m.data, attributes)
	if err != nil {
		return err
	}
	if err = v.place(tree, m); err != nil || !furnishing {
		return errors.Join(err, tree.Close())
	}
	return v.addOwn(tree, m.restricts())
}

func (v *View) addOwn(root *os.File, toSeal bool) error {
	stat, err := fstat(root)
	v.own[stat.Dev] = ownMount{root: root, toSeal: toSeal, dirMode: stat.Mode & 0o755}
	return err
}

func (v *View) place(tree *os.File, m mount) error {
	where := inOwnMounts
	if m.has(specs.OptionLayered) {
		where = anywhere
	}
	target, err := v.mountPoint(m.Destination, isFolder(tree), where)
	if err != nil {
		return err
	}
	defer target.Close()
	switch {
	case isFolder(tree) && !isFolder(target):
		return unix.ENOTDIR
	case !isFolder(tree) && isFolder(target):
		return unix.EISDIR
	}
	return v.attach(tree, target)
}

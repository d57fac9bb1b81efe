package view

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/specs"
)

// A mount is libcontainer's, with the options that libcontainer does not know split in two.
type mount struct {
	*configs.Mount
	// cordonOptions are those of package specs, and fsOptions go to the file system.
	cordonOptions, fsOptions []string
	// redirected is the value of specs.OptionRedirected.
	redirected string
	// inPlace marks a bind mount that is cloned from the sandbox's tree, and not from the host's.
	inPlace bool
}

func parse(m *configs.Mount) mount {
	parsed := mount{Mount: m}
	for option := range strings.FieldsFuncSeq(m.Data, func(r rune) bool { return r == ',' }) {
		if name, isRedirected := strings.CutPrefix(option, specs.OptionRedirected); isRedirected {
			parsed.redirected = name
			continue
		}
		switch option {
		case specs.OptionNoFail, specs.OptionPlaceholder, specs.OptionMask, specs.OptionCow,
			specs.OptionCache, specs.OptionKeep, specs.OptionReview, specs.OptionLayered, specs.OptionHome,
			specs.OptionWhiteout, specs.OptionShared, specs.OptionBase64:
			parsed.cordonOptions = append(parsed.cordonOptions, option)
		default:
			parsed.fsOptions = append(parsed.fsOptions, option)
		}
	}
	return parsed
}

func (m mount) has(option string) bool { return slices.Contains(m.cordonOptions, option) }

// restricts reports whether m is read-only, so that losing it could give a command more access.
func (m mount) restricts() bool {
	return m.Flags&unix.MS_RDONLY != 0 || m.RecAttr != nil && m.RecAttr.Attr_set&unix.MOUNT_ATTR_RDONLY != 0
}

// attributes translates the flags of mount(2) to those of mount_setattr(2).
func (m mount) attributes() (set uint64) {
	for flag, attribute := range map[int]uint64{
		unix.MS_RDONLY:      unix.MOUNT_ATTR_RDONLY,
		unix.MS_NOSUID:      unix.MOUNT_ATTR_NOSUID,
		unix.MS_NODEV:       unix.MOUNT_ATTR_NODEV,
		unix.MS_NOEXEC:      unix.MOUNT_ATTR_NOEXEC,
		unix.MS_NOSYMFOLLOW: unix.MOUNT_ATTR_NOSYMFOLLOW,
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
	case m.Device == specs.TypeText && m.has(specs.OptionBase64):
		return v.mountCopy(m, base64.NewDecoder(base64.StdEncoding, strings.NewReader(m.Source)), 0o600)
	case m.Device == specs.TypeText:
		return v.mountCopy(m, strings.NewReader(m.Source), 0o600)
	case len(m.fsOptions) > 0:
		return fmt.Errorf("a bind mount does not take %q", m.fsOptions)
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

// mountMask hides a path. It looks at what is there now, since a file may have become a directory, or the reverse.
func (v *View) mountMask(m mount) error {
	masksDir := m.Device == "tmpfs"
	target, err := openPath(v.root, m.Destination)
	if err == nil {
		masksDir = isDir(target)
		target.Close()
	} else if m.has(specs.OptionNoFail) {
		return err
	}
	const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	mask := specs.Mask(m.Destination, masksDir)
	m.Mount = &configs.Mount{Device: mask.Type, Source: mask.Source, Destination: m.Destination, Flags: flags}
	if !masksDir {
		return v.mountBind(m)
	}
	mode := specs.MaskPassable
	if slices.Contains(m.fsOptions, specs.MaskClosed) {
		mode = specs.MaskClosed
	}
	m.fsOptions = []string{mode}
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
	attributes := m.attributes()
	building := v.sandboxNamespace == nil
	if building {
		attributes &^= unix.MOUNT_ATTR_RDONLY // Later, seal sets it, once the mount points inside are made.
	}
	var tree *os.File
	var err error
	if m.has(specs.OptionShared) {
		tree, err = v.sharedTree(m)
	} else {
		tree, err = newTmpfs(m.fsOptions, attributes)
	}
	if err != nil {
		return err
	}
	if err := v.place(tree, m); err != nil {
		tree.Close()
		return err
	}
	if !building {
		return tree.Close()
	}
	return v.addOwn(tree, m)
}

// addOwn takes over the root of a mount in which mount points may be made.
func (v *View) addOwn(root *os.File, m mount) error {
	stat, err := fstat(root)
	if _, known := v.own[stat.Dev]; known {
		return errors.Join(err, root.Close()) // It is another directory of a shared tmpfs.
	}
	isTmpfs := m.Device == "tmpfs"
	if isTmpfs {
		v.tmpfs = append(v.tmpfs, stat.Dev)
	}
	v.own[stat.Dev] = ownMount{
		root: root, dirMode: stat.Mode & 0o755,
		toSeal: isTmpfs && m.restricts(), isShared: isTmpfs && m.has(specs.OptionShared),
	}
	return err
}

// place attaches a detached tree at m's destination.
func (v *View) place(tree *os.File, m mount) error {
	where := inOwnMounts
	if m.has(specs.OptionLayered) {
		where = anywhere
	}
	treeIsDir := isDir(tree)
	target, err := v.mountPoint(m.Destination, treeIsDir, where)
	if err != nil {
		return err
	}
	defer target.Close()
	switch {
	case treeIsDir && !isDir(target):
		return unix.ENOTDIR
	case !treeIsDir && isDir(target):
		return unix.EISDIR
	case v.sandboxNamespace != nil:
		return v.inSandbox(func() error { return moveMount(tree, target) })
	default:
		return moveMount(tree, target)
	}
}

package view

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/specs"
)

// A View is a sandbox's root in the making.
type View struct {
	root *os.File
	// scratch holds the tmpfs mounts made here, by device number. Only in them
	// is anything created: all else is the host's.
	scratch map[uint64]scratchMount
}

type scratchMount struct {
	root     *os.File
	readOnly bool
	// dirMode is for the folders that lead to a mount point.
	dirMode uint32
}

// New mounts a clone of the host's root at rootfs.
func New(rootfs string, readOnly bool) (*View, error) {
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if readOnly {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	root, err := clone("/", unix.AT_RECURSIVE, &attributes)
	if errors.Is(err, unix.ENOSYS) {
		return nil, errors.New("this kernel cannot make a tree of mounts read-only; cordon needs Linux 5.12 or later")
	}
	if err == nil {
		err = unix.MoveMount(int(root.Fd()), "", unix.AT_FDCWD, rootfs, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	if err != nil {
		return nil, fmt.Errorf("clone the host's root: %w", err)
	}
	return &View{root: root, scratch: map[uint64]scratchMount{}}, nil
}

// Close frees the descriptors. The mounts stay.
func (v *View) Close() {
	v.root.Close()
	for _, mount := range v.scratch {
		mount.root.Close()
	}
}

// Build makes the mounts, devices and links, in that order. It leaves in config
// the kernel's file systems, which must be mounted from inside the sandbox's
// namespaces, and whatever lies in them.
func (v *View) Build(config *configs.Config, links []specs.Symlink) error {
	var left []*configs.Mount
	for _, m := range config.Mounts {
		m.Destination = path.Clean("/" + m.Destination)
		inLeft := slices.ContainsFunc(left, func(outer *configs.Mount) bool { return paths.Within(m.Destination, outer.Destination) })
		if inLeft || !slices.Contains([]string{"bind", "tmpfs", "overlay"}, m.Device) {
			left = append(left, m)
			if err := v.reserve(m); err != nil && !inLeft {
				return err
			}
		} else if err := v.mount(m); err != nil {
			return fmt.Errorf("mount %s: %w", m.Destination, err)
		}
	}
	for _, device := range config.Devices {
		// Read-only, or root could change the mode of the host's own node.
		node := &configs.Mount{Device: "bind", Source: device.Path, Destination: device.Path, Flags: unix.MS_BIND | unix.MS_RDONLY}
		if err := v.mount(node); err != nil {
			return fmt.Errorf("mount %s: %w", device.Path, err)
		}
	}
	config.Mounts, config.Devices = left, nil
	for _, link := range links {
		if err := v.symlink(link); err != nil {
			return fmt.Errorf("link %s: %w", link.Path, err)
		}
	}
	return v.sealScratch()
}

// reserve makes the mount point for libcontainer, which would also make one on the host.
func (v *View) reserve(m *configs.Mount) error {
	target, err := v.mountPoint(m.Destination, true)
	if err != nil {
		return fmt.Errorf("mount %s: %w", m.Destination, err)
	}
	return target.Close()
}

// sealScratch comes last, since a read-only tmpfs takes no more mount points.
func (v *View) sealScratch() error {
	for _, mount := range v.scratch {
		if !mount.readOnly {
			continue
		}
		if err := setAttributes(mount.root, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("make %s read-only: %w", mount.root.Name(), err)
		}
	}
	return nil
}

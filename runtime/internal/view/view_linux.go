package view

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/runtime/internal/layers"
	"github.com/cordon-sandbox/cordon/specs"
)

// A View is a sandbox's file tree.
type View struct {
	root *os.File
	// stage is a directory of the keeper's own, for what mounts are made from.
	stage string
	// Store holds the layers of caches. Without one, their writes are dropped.
	Store *state.Store
	// Skipped lists the overlays that were optional, and failed.
	Skipped []string

	// own holds the mounts made here that are not the host's files, by device
	// number. Only in them is anything created.
	own map[uint64]ownMount
	// attach puts a detached mount in its place.
	attach     func(tree, target *os.File) error
	renewable  []mount
	leases     []*layers.Lease
	namespaces map[string]*os.File
	staged     int
	// followed is the sandbox's mount namespace, after Follow.
	followed *os.File
	// underlays are the covered mounts of the writable directories, by path.
	underlays map[string]*os.File
}

type ownMount struct {
	root *os.File
	// toSeal is set on a tmpfs that is to be read-only once it is furnished.
	toSeal bool
	// dirMode is for the directories that lead to a mount point.
	dirMode uint32
}

// New mounts a clone of the host's root at rootfs, which lies in stage.
func New(stage, rootfs string, readOnly bool) (*View, error) {
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if readOnly {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	root, err := clone("/", unix.AT_RECURSIVE, &attributes)
	if errors.Is(err, unix.ENOSYS) {
		err = errors.New("a read-only tree of mounts needs Linux 5.12 or later")
	}
	if err == nil {
		err = unix.MoveMount(int(root.Fd()), "", unix.AT_FDCWD, rootfs, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	if err != nil {
		return nil, private.Because(private.CauseNamespaces, fmt.Errorf("clone the host's root: %w", err))
	}
	return &View{root: root, stage: stage, own: map[uint64]ownMount{}, attach: moveMount, namespaces: map[string]*os.File{}}, nil
}

// A Layout is what a View is built from.
type Layout struct {
	// mounts has the kernel's file systems too, which only need their mount points.
	mounts  []mount
	devices []string
	extras  specs.Extension
}

// TakeLayout leaves in config the kernel's file systems, which must be mounted from
// inside the sandbox's namespaces, and whatever lies in them.
func TakeLayout(config *configs.Config, extras specs.Extension) Layout {
	layout := Layout{extras: extras}
	var left []*configs.Mount
	for _, m := range config.Mounts {
		m.Destination = path.Clean("/" + m.Destination)
		isInner := slices.ContainsFunc(left, func(outer *configs.Mount) bool { return paths.Within(m.Destination, outer.Destination) })
		if isInner || isKernels(m) {
			left = append(left, m)
		}
		if !isInner {
			layout.mounts = append(layout.mounts, parse(new(*m)))
		}
	}
	for _, device := range config.Devices {
		layout.devices = append(layout.devices, device.Path)
	}
	config.Mounts, config.Devices = left, nil
	return layout
}

func isKernels(m *configs.Mount) bool {
	return !slices.Contains([]string{"bind", "tmpfs", "overlay", specs.TypeText, specs.TypeSymlink}, m.Device)
}

// Placeholders lists the paths that must exist on the host before Build.
func (l Layout) Placeholders() (found []string) {
	for _, m := range l.mounts {
		if m.has(specs.OptionPlaceholder) {
			found = append(found, m.Destination)
		}
	}
	return found
}

// Build makes the pins, mounts, devices and links, in that order.
func (v *View) Build(layout Layout) error {
	for _, pin := range layout.extras.Pins {
		if err := v.pin(pin); err != nil {
			return fmt.Errorf("pin %s: %w", pin, err)
		}
	}
	for _, m := range layout.mounts {
		var err error
		if isKernels(m.Mount) {
			err = v.reserve(m.Destination)
		} else {
			err = v.add(m)
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.Destination, err)
		}
	}
	for _, device := range layout.devices {
		// Read-only, or root could change the mode of the host's own node.
		node := &configs.Mount{Device: "bind", Source: device, Destination: device, Flags: unix.MS_BIND | unix.MS_RDONLY}
		if err := v.mount(parse(node)); err != nil {
			return fmt.Errorf("mount %s: %w", device, err)
		}
	}
	for _, link := range layout.extras.Symlinks {
		if err := v.symlink(link, inOwnMounts); err != nil {
			return fmt.Errorf("link %s: %w", link.Path, err)
		}
	}
	return v.seal()
}

func (v *View) add(m mount) error {
	if m.restricts() && !m.has(specs.OptionLayered) {
		v.renewable = append(v.renewable, m)
	}
	err := v.mount(m)
	switch {
	case err == nil || !m.has(specs.OptionNoFail):
		return err
	case m.Device == "overlay":
		logrus.WithError(err).Debugf("skipping the overlay on %s", m.Destination)
		v.Skipped = append(v.Skipped, m.Destination)
		return nil
	case isGone(err):
		return nil
	default:
		return err
	}
}

// pin makes a path a mount point, which cannot be renamed or removed. The
// writable mount that comes later covers this one, so that renames across the
// path do not fail with EXDEV.
func (v *View) pin(name string) error {
	target, err := openHandle(v.root, name, unix.O_NOFOLLOW)
	if isGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer target.Close()
	tree, err := cloneHandle(target, unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer tree.Close()
	return v.attach(tree, target)
}

// reserve makes the mount point for libcontainer, which would also make one on the host.
func (v *View) reserve(name string) error {
	target, err := v.mountPoint(name, true, inOwnMounts)
	if err != nil {
		return err
	}
	return target.Close()
}

// seal comes last, since a read-only tmpfs takes no more mount points.
func (v *View) seal() error {
	defer clear(v.own)
	for _, own := range v.own {
		var err error
		if own.toSeal {
			err = setAttributes(own.root, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		}
		if err = errors.Join(err, own.root.Close()); err != nil {
			return fmt.Errorf("make %s read-only: %w", own.root.Name(), err)
		}
	}
	return nil
}

// Settle does, while the sandbox starts, what would else hold up its end.
func (v *View) Settle() {
	for _, lease := range v.leases {
		lease.Settle()
	}
}

// Release keeps what was written to caches. The sandbox must have ended.
func (v *View) Release() (err error) {
	// The last hold on the mounts takes them down, which is mostly waiting.
	var unmounting sync.WaitGroup
	defer unmounting.Wait()
	unmounting.Go(func() {
		v.root.Close()
		for _, covered := range v.underlays {
			covered.Close()
		}
		if v.followed != nil {
			v.followed.Close()
		}
	})
	for _, lease := range v.leases {
		err = errors.Join(err, lease.Release())
	}
	return err
}

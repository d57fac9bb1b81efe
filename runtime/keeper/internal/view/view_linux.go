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
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/layers"
	"github.com/cordon-sandbox/cordon/specs"
)

// A View is a sandbox's file tree.
type View struct {
	// Store is the workspace's, and Caches holds the layers of caches. Without one, their writes are dropped.
	Store, Caches *state.Store
	// Skipped lists the optional overlays that could not be mounted.
	Skipped []string

	root *os.File
	// stage is the keeper's directory for what mounts are made from. It has scratchDirs such directories.
	stage       string
	scratchDirs int
	// shared holds, by their options, the directories at which the shared tmpfs are mounted.
	shared map[string]string
	// own holds, by device number, the mounts made here whose files are not the host's. Missing
	// mount points may be created in them. It is nil after Follow.
	own map[uint64]ownMount
	// rootfs is where New has mounted the tree.
	rootfs string
	// tmpfs holds the device numbers of those that were mounted here.
	tmpfs []uint64
	// renewable holds the restrictions that Renew keeps mounted.
	renewable []mount
	leases    []*layers.Lease
	// whiteouts holds the paths of the mounts with OptionWhiteout, and whether an overlay now hides each.
	whiteouts map[string]bool
	// userNamespaces holds those of idmapped mounts, by mapping.
	userNamespaces map[string]*os.File
	// sandboxNamespace is the sandbox's mount namespace, after Follow.
	sandboxNamespace *os.File
	// covered holds, by path, the mounts that PrepareLatePins has covered.
	covered map[string]*os.File
	// shown holds, by path, the scratch directories of the files that Show has mounted there.
	shown map[string][]string
}

type ownMount struct {
	root *os.File
	// toSeal is set on a tmpfs that becomes read-only once its mount points have been made.
	toSeal bool
	// dirMode is the mode of the directories that lead to a mount point.
	dirMode uint32
	// isShared marks a tmpfs whose mounts differ in mode. A new directory there takes its mode from its parent.
	isShared bool
}

// New mounts a clone of the host's root at rootfs, which lies in stage.
func New(stage, rootfs string, readOnly bool) (*View, error) {
	root, err := mountHostRoot(rootfs, readOnly)
	if err != nil {
		return nil, private.Because(private.CauseNamespaces, fmt.Errorf("clone the host's root: %w", err))
	}
	return &View{
		root: root, stage: stage, rootfs: rootfs,
		shared: map[string]string{}, own: map[uint64]ownMount{}, userNamespaces: map[string]*os.File{},
	}, nil
}

func mountHostRoot(rootfs string, readOnly bool) (*os.File, error) {
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if readOnly {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	root, err := clone("/", unix.AT_RECURSIVE, &attributes)
	if errors.Is(err, unix.ENOSYS) {
		return nil, errors.New("a read-only tree of mounts needs Linux 5.12 or later")
	}
	if err != nil {
		return nil, err
	}
	return root, unix.MoveMount(int(root.Fd()), "", unix.AT_FDCWD, rootfs, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// A Layout is what a View is built from.
type Layout struct {
	// mounts includes the kernel's file systems, for which only the mount points are made.
	mounts    []mount
	devices   []string
	extension specs.Extension
}

// TakeLayout moves config's mounts and devices to a Layout. It leaves to libcontainer the kernel's file
// systems, such as proc, which must be mounted from inside the sandbox's namespaces, and what lies in them.
func TakeLayout(config *configs.Config, extension specs.Extension) Layout {
	layout := Layout{extension: extension}
	var left []*configs.Mount
	for _, m := range config.Mounts {
		m.Destination = path.Clean("/" + m.Destination)
		inKernelFS := slices.ContainsFunc(left, func(outer *configs.Mount) bool {
			return paths.Within(m.Destination, outer.Destination)
		})
		if inKernelFS || isKernelFS(m) {
			left = append(left, m)
		}
		if !inKernelFS {
			layout.mounts = append(layout.mounts, parse(new(*m)))
		}
	}
	for _, device := range config.Devices {
		layout.devices = append(layout.devices, device.Path)
	}
	config.Mounts = left
	config.Devices = nil
	return layout
}

func isKernelFS(m *configs.Mount) bool {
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

// Build makes the pins, mounts, devices, links and closed directories, in that order.
func (v *View) Build(layout Layout) error {
	v.whiteouts = map[string]bool{}
	for _, m := range layout.mounts {
		if m.has(specs.OptionWhiteout) {
			v.whiteouts[m.Destination] = false
		}
	}
	for _, pin := range layout.extension.Pins {
		if err := v.pin(pin); err != nil {
			return fmt.Errorf("pin %s: %w", pin, err)
		}
	}
	for _, m := range layout.mounts {
		var err error
		if isKernelFS(m.Mount) {
			err = v.reserve(m.Destination)
		} else {
			err = v.add(m)
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.Destination, err)
		}
	}
	for _, device := range layout.devices {
		// The mount is read-only, or root could change the mode of the host's own node.
		const flags = unix.MS_BIND | unix.MS_RDONLY
		node := &configs.Mount{Device: "bind", Source: device, Destination: device, Flags: flags}
		if err := v.mount(parse(node)); err != nil {
			return fmt.Errorf("mount %s: %w", device, err)
		}
	}
	for _, link := range layout.extension.Symlinks {
		if err := v.symlink(link, inOwnMounts); err != nil {
			return fmt.Errorf("link %s: %w", link.Path, err)
		}
	}
	for _, name := range layout.extension.ClosedDirs {
		makeClosed := func(dir int, base string, _ uint32) error { return unix.Mkdirat(dir, base, 0) }
		_ = v.create(name, inOwnMounts, makeClosed) // Without it, the path is missing instead of refused.
	}
	return v.seal()
}

// add mounts m, notes it for Renew if it is a restriction, and forgives the failures that OptionNoFail allows.
func (v *View) add(m mount) error {
	if v.whiteouts[m.Destination] {
		return nil
	}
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
		return v.showSource(m)
	case isGone(err):
		return nil
	default:
		return err
	}
}

// showSource mounts the source of a skipped overlay read-only, if the directory around it would hide that.
func (v *View) showSource(m mount) error {
	if v.shows(m.Source) {
		return nil
	}
	const flags = unix.MS_BIND | unix.MS_REC
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	err := v.mountBind(mount{Mount: &configs.Mount{
		Source: m.Source, Destination: m.Destination, Flags: flags, RecAttr: readOnly,
	}})
	if isGone(err) {
		return nil
	}
	return err
}

// shows reports whether the view has the host's own file at a path.
func (v *View) shows(name string) bool {
	inside, err := openPath(v.root, name)
	if err != nil {
		return false
	}
	defer inside.Close()
	shown, insideErr := inside.Stat()
	hosts, hostErr := os.Stat(name)
	return insideErr == nil && hostErr == nil && os.SameFile(shown, hosts)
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
	return cover(target, nil)
}

// reserve makes a mount point for libcontainer, which would otherwise make it even among the host's files.
func (v *View) reserve(name string) error {
	target, err := v.mountPoint(name, true, inOwnMounts)
	if err != nil {
		return err
	}
	return target.Close()
}

// seal makes the read-only tmpfs mounts read-only. It comes last, since they then take no more mount points.
func (v *View) seal() error {
	defer clear(v.own)
	for _, own := range v.own {
		var err error
		if own.toSeal {
			err = setAttributes(own.root, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		}
		if err := errors.Join(err, own.root.Close()); err != nil {
			return fmt.Errorf("make %s read-only: %w", own.root.Name(), err)
		}
	}
	return nil
}

// PrepareRelease does the part of Release that need not wait for the sandbox's end.
func (v *View) PrepareRelease() {
	for _, lease := range v.leases {
		lease.PrepareRelease()
	}
}

// Release lets go of the mounts, and keeps what was written to caches. The sandbox must have ended.
func (v *View) Release() (err error) {
	// Closing the last descriptor unmounts the tree. That is mostly waiting, so it runs beside the rest.
	var unmounting sync.WaitGroup
	defer unmounting.Wait()
	unmounting.Go(func() {
		v.root.Close()
		for _, covered := range v.covered {
			covered.Close()
		}
		if v.sandboxNamespace != nil {
			v.sandboxNamespace.Close()
		}
	})
	for _, lease := range v.leases {
		err = errors.Join(err, lease.Release())
	}
	return err
}

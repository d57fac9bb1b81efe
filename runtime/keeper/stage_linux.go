//go:build cgo

package keeper

import (
	"errors"
	"fmt"
	"os"

	"github.com/opencontainers/runc/libcontainer/exeseal"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/view"
)

// The stage is a tmpfs that holds the sandbox's root, libcontainer's state, and what mounts are made
// from. It exists only in the keeper's mount namespace, so it never needs cleaning up.
const (
	// stageDir exists on every host, and no workspace or binary can lie in it.
	// In the sandbox, the new /dev covers it.
	stageDir          = "/dev/pts"
	rootfsDir         = stageDir + "/rootfs"
	containerStateDir = stageDir + "/state"
)

func mountStage() error {
	refused := func(err error) error {
		return private.Because(private.CauseNamespaces, fmt.Errorf("mount on %s in a new namespace: %w", stageDir, err))
	}
	unix.Umask(0)
	// With private mounts, nothing that is mounted here reaches the host, and nothing that the host
	// mounts later arrives here, where it would be writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return refused(err)
	}
	if err := unix.Mount("tmpfs", stageDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=700"); err != nil {
		return refused(err)
	}
	return os.Mkdir(rootfsDir, 0o700)
}

// unmountRootfs drops the keeper's copy of the sandbox's mounts, which keeps their mount points busy.
func unmountRootfs() {
	_ = unix.Unmount(rootfsDir, unix.MNT_DETACH) // It may never have been mounted.
}

// sealedExecutable opens this binary on a read-only mount. A command can get
// PID 1 to execute /proc/self/exe, and so reach the file (CVE-2019-5736).
func sealedExecutable() (*os.File, error) {
	path, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	running, err := os.Stat("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	if tree, err := view.ReadOnly(path); err == nil {
		if info, err := tree.Stat(); err == nil && os.SameFile(info, running) {
			return tree, nil
		}
		tree.Close()
	}
	return exeseal.CloneSelfExe(stageDir) // The file was replaced or removed since this process started.
}

// makeCgroupsReadOnly keeps libcontainer from making a cgroup, which costs as much as the rest of
// the start. It takes a read-only hierarchy to mean a rootless host, and goes on without one.
func makeCgroupsReadOnly() error {
	attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	err := unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, attributes)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINVAL) {
		return nil // No hierarchy is mounted.
	}
	return os.NewSyscallError("mount_setattr /sys/fs/cgroup", err)
}

//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"os"

	"github.com/opencontainers/runc/libcontainer/exeseal"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/runtime/internal/view"
)

// stageDir is covered by the stage, in the keeper's mount namespace alone. It
// exists on every host, and no workspace or binary can lie in it. In the sandbox
// the new /dev covers it.
const stageDir = "/dev/pts"

// A stage is a tmpfs that holds a sandbox's root and libcontainer's state. It
// ends with the keeper, so nothing is ever left to clean up.
type stage struct {
	rootfs, state string
}

func newStage() (*stage, error) {
	s := &stage{rootfs: stageDir + "/rootfs", state: stageDir + "/state"}
	unix.Umask(0)
	// Private, so that nothing mounted here reaches the host, and nothing that
	// the host mounts later arrives here, writable.
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	if err == nil {
		err = unix.Mount("tmpfs", stageDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=700")
	}
	if err != nil {
		return nil, private.Because(private.CauseNamespaces, fmt.Errorf("mount on %s in a new namespace: %w", stageDir, err))
	}
	return s, os.Mkdir(s.rootfs, 0o700)
}

// unmountRoot frees the host's paths that are mount points in the sandbox's root.
func (s *stage) unmountRoot() {
	_ = unix.Unmount(s.rootfs, unix.MNT_DETACH) // it may never have been mounted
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
	return exeseal.CloneSelfExe(stageDir) // replaced or removed since it started
}

// closeCgroups makes libcontainer do without a cgroup, which costs as much as
// the rest of the start: it takes a read-only hierarchy for a rootless host.
func closeCgroups() error {
	attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	err := unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, attributes)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINVAL) {
		return nil // no hierarchy is mounted
	}
	return os.NewSyscallError("mount_setattr /sys/fs/cgroup", err)
}

package view

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Follow switches v from the keeper's tree to the sandbox's copy of it, which is the root of process pid.
func (v *View) Follow(pid int) error {
	root, rootErr := os.OpenFile(fmt.Sprintf("/proc/%d/root", pid), unix.O_PATH, 0)
	namespace, namespaceErr := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err := errors.Join(rootErr, namespaceErr, v.root.Close()); err != nil {
		return err
	}
	v.root = root
	v.sandboxNamespace = namespace
	v.own = nil
	return nil
}

// inSandbox calls job on a thread in the sandbox's mount namespace. Only from there can its mounts
// be cloned or mounted on.
func (v *View) inSandbox(job func() error) error {
	enterAndRun := func() error {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
		// setns refuses a thread that shares its root and working directory with others.
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return err
		}
		if err := unix.Setns(int(v.sandboxNamespace.Fd()), unix.CLONE_NEWNS); err != nil {
			return err
		}
		return job()
	}
	result := make(chan error)
	go func() { result <- enterAndRun() }()
	return <-result
}

// Guarded lists the paths that Renew looks at.
func (v *View) Guarded() (paths []string) {
	for _, m := range v.renewable {
		paths = append(paths, m.Destination)
	}
	return paths
}

// Renew mounts again each restriction whose mount is gone. The kernel removes a mount when the
// host renames a new file over its path.
func (v *View) Renew() error {
	for _, m := range v.renewable {
		if err := v.renew(m); err != nil && !isOutOfReach(err) {
			return fmt.Errorf("%s was replaced, and cannot be guarded again: %w", m.Destination, err)
		}
	}
	return nil
}

func (v *View) renew(m mount) error {
	target, err := openPath(v.root, m.Destination)
	if err != nil {
		return err
	}
	mounted, err := isMountRoot(target)
	target.Close()
	if err != nil || mounted {
		return err
	}
	return v.mount(m)
}

func isMountRoot(file *os.File) (bool, error) {
	var stat unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat)
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err
}

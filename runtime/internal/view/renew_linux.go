package view

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Follow turns v to the copy of its tree that process pid has for its root.
func (v *View) Follow(pid int) error {
	root, rootErr := os.OpenFile(fmt.Sprintf("/proc/%d/root", pid), unix.O_PATH, 0)
	namespace, namespaceErr := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err := errors.Join(rootErr, namespaceErr, v.root.Close()); err != nil {
		return err
	}
	v.root, v.own, v.followed = root, nil, namespace
	v.attach = func(tree, target *os.File) error {
		return v.inside(func() error { return moveMount(tree, target) })
	}
	return nil
}

// inside calls job in the sandbox's mount namespace, where alone its mounts can be
// cloned or mounted on.
func (v *View) inside(job func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(int(v.followed.Fd()), unix.CLONE_NEWNS)
		}
		if err == nil {
			err = job()
		}
		result <- err
	}()
	return <-result
}

// Guarded lists the paths that Renew looks at.
func (v *View) Guarded() (paths []string) {
	for _, m := range v.renewable {
		paths = append(paths, m.Destination)
	}
	return paths
}

// Renew mounts again each restriction that has fallen off, as one does when the
// host renames a new file over its path.
func (v *View) Renew() error {
	for _, m := range v.renewable {
		target, err := openPath(v.root, m.Destination)
		if err == nil {
			var mounted bool
			mounted, err = isMountRoot(target)
			if target.Close(); err == nil && !mounted {
				err = v.mount(m)
			}
		}
		// What the keeper cannot reach, a command cannot either.
		if err != nil && !isGone(err) && !errors.Is(err, unix.EACCES) {
			return fmt.Errorf("%s was replaced, and cannot be guarded again: %w", m.Destination, err)
		}
	}
	return nil
}

func isMountRoot(file *os.File) (bool, error) {
	var stat unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat)
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err
}

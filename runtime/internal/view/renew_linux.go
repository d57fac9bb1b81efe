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
		result := make(chan error)
		go func() {
			runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
			err := unix.Unshare(unix.CLONE_FS)
			if err == nil {
				err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS)
			}
			if err == nil {
				err = moveMount(tree, target)
			}
			result <- err
		}()
		return <-result
	}
	return nil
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
			var stat unix.Statx_t
			err = errors.Join(unix.Statx(int(target.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat), target.Close())
			if err == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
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

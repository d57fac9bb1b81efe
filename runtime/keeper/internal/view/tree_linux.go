package view

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ReadOnly returns a handle on a file of the host, through a read-only mount
// that is attached nowhere.
func ReadOnly(name string) (*os.File, error) {
	return clone(name, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// clone returns a detached copy of the host's mount at source, with attributes set on all of it.
// depth is AT_RECURSIVE to include the mounts beneath source, and else 0.
func clone(source string, depth uint, attributes *unix.MountAttr) (*os.File, error) {
	handle, err := openPath(nil, source)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return cloneWith(handle, depth, attributes)
}

// cloneWith is clone for a handle.
func cloneWith(handle *os.File, depth uint, attributes *unix.MountAttr) (*os.File, error) {
	tree, err := cloneHandle(handle, depth)
	if err != nil {
		return nil, err
	}
	if err := setAttributes(tree, unix.AT_RECURSIVE, attributes); err != nil {
		tree.Close()
		return nil, err
	}
	return tree, nil
}

func cloneHandle(handle *os.File, depth uint) (*os.File, error) {
	fd, err := unix.OpenTree(int(handle.Fd()), "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|depth)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), handle.Name()), nil
}

// cover mounts a copy of all that is at target onto target.
func cover(target *os.File, attributes *unix.MountAttr) error {
	tree, err := cloneWith(target, unix.AT_RECURSIVE, attributes)
	if err != nil {
		return err
	}
	defer tree.Close()
	return moveMount(tree, target)
}

// newTmpfs returns a tmpfs that is attached nowhere yet.
func newTmpfs(options []string, attributes uint64) (*os.File, error) {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer unix.Close(context)
	for _, option := range append([]string{"source=tmpfs"}, options...) {
		if key, value, hasValue := strings.Cut(option, "="); hasValue {
			err = unix.FsconfigSetString(context, key, value)
		} else {
			err = unix.FsconfigSetFlag(context, key)
		}
		if err != nil {
			return nil, fmt.Errorf("tmpfs option %s: %w", option, err)
		}
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return nil, err
	}
	fd, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, int(attributes))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "tmpfs"), nil
}

func setAttributes(tree *os.File, depth uint, attributes *unix.MountAttr) error {
	if attributes == nil || *attributes == (unix.MountAttr{}) {
		return nil
	}
	return unix.MountSetattr(int(tree.Fd()), "", unix.AT_EMPTY_PATH|depth, attributes)
}

func moveMount(tree, target *os.File) error {
	const byDescriptors = unix.MOVE_MOUNT_F_EMPTY_PATH | unix.MOVE_MOUNT_T_EMPTY_PATH
	return unix.MoveMount(int(tree.Fd()), "", int(target.Fd()), "", byDescriptors)
}

// byDescriptor returns a path for a file, for calls that take only paths.
func byDescriptor(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

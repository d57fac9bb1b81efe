package view

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// mapIDs makes a detached mount show other owners than those on disk.
func (v *View) mapIDs(tree *os.File, mapping *configs.MountIDMapping) error {
	err := v.setIDMapping(tree, mapping)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = fmt.Errorf("another user owns it, and root cannot stand in for them: %w", err)
		return private.Because(private.CauseIDMap, err)
	}
	return err
}

func (v *View) setIDMapping(tree *os.File, mapping *configs.MountIDMapping) error {
	key := fmt.Sprint(mapping.UIDMappings, mapping.GIDMappings)
	if v.userNamespaces[key] == nil {
		namespace, err := newUserNamespace(mapping)
		if err != nil {
			return err
		}
		v.userNamespaces[key] = namespace
	}
	var depth uint
	if mapping.Recursive {
		depth = unix.AT_RECURSIVE
	}
	attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(v.userNamespaces[key].Fd())}
	return setAttributes(tree, depth, attributes)
}

// newUserNamespace returns a namespace that only holds a mapping. Making one takes a process.
func newUserNamespace(mapping *configs.MountIDMapping) (*os.File, error) {
	holder, err := os.StartProcess("/proc/self/exe", []string{role.Idle}, &os.ProcAttr{
		Env: []string{},
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER,
			UidMappings: convertMappings(mapping.UIDMappings),
			GidMappings: convertMappings(mapping.GIDMappings),
		},
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = holder.Kill()
		_, _ = holder.Wait()
	}()
	// A process keeps its user namespace until it is reaped.
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Pid))
}

func convertMappings(mappings []configs.IDMap) []syscall.SysProcIDMap {
	converted := make([]syscall.SysProcIDMap, len(mappings))
	for i, m := range mappings {
		converted[i] = syscall.SysProcIDMap{ContainerID: int(m.ContainerID), HostID: int(m.HostID), Size: int(m.Size)}
	}
	return converted
}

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
	var depth uint
	if mapping.Recursive {
		depth = unix.AT_RECURSIVE
	}
	key := fmt.Sprint(mapping.UIDMappings, mapping.GIDMappings)
	namespace, err := v.namespaces[key], error(nil)
	if namespace == nil {
		namespace, err = userNamespace(mapping)
		v.namespaces[key] = namespace
	}
	if err == nil {
		err = setAttributes(tree, depth, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())})
	}
	if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return private.Because(private.CauseStandIn, fmt.Errorf("another user owns it, and root cannot stand in for them: %w", err))
	}
	return err
}

// userNamespace makes a namespace just to hold a mapping, which takes a process.
func userNamespace(mapping *configs.MountIDMapping) (*os.File, error) {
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

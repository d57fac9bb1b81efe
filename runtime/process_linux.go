//go:build cgo

package runtime

import (
	"errors"
	"slices"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/opencontainers/selinux/go-selinux"

	"github.com/cordon-sandbox/cordon/runtime/internal/convert"
)

func convertProcess(spec *rspec.Process) (*libcontainer.Process, error) {
	if spec.SelinuxLabel != "" && !selinux.GetEnabled() {
		return nil, errors.New("process.selinuxLabel is set, but SELinux is disabled on this host")
	}
	rlimits, limitErr := convert.Rlimits(spec.Rlimits)
	affinity, affinityErr := configs.ConvertCPUAffinity(spec.ExecCPUAffinity)
	if err := errors.Join(limitErr, affinityErr); err != nil {
		return nil, err
	}
	process := &libcontainer.Process{
		Args:            spec.Args,
		Env:             slices.Clone(spec.Env),
		Cwd:             spec.Cwd,
		UID:             int(spec.User.UID),
		GID:             int(spec.User.GID),
		NoNewPrivileges: new(spec.NoNewPrivileges),
		AppArmorProfile: spec.ApparmorProfile,
		Label:           spec.SelinuxLabel,
		Rlimits:         rlimits,
		CPUAffinity:     affinity,
		Scheduler:       spec.Scheduler,
		IOPriority:      spec.IOPriority,
		LogLevel:        convert.LogLevel(),
	}
	for _, gid := range spec.User.AdditionalGids {
		process.AdditionalGroups = append(process.AdditionalGroups, int(gid))
	}
	if c := spec.Capabilities; c != nil {
		process.Capabilities = &configs.Capabilities{
			Bounding: c.Bounding, Permitted: c.Permitted, Effective: c.Effective,
			Inheritable: c.Inheritable, Ambient: c.Ambient,
		}
	}
	if size := spec.ConsoleSize; size != nil {
		process.ConsoleHeight, process.ConsoleWidth = uint16(size.Height), uint16(size.Width)
	}
	return process, nil
}

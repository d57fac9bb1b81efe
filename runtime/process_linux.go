//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/opencontainers/selinux/go-selinux"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

var rlimitResources = map[string]int{
	"RLIMIT_AS": unix.RLIMIT_AS, "RLIMIT_CORE": unix.RLIMIT_CORE, "RLIMIT_CPU": unix.RLIMIT_CPU,
	"RLIMIT_DATA": unix.RLIMIT_DATA, "RLIMIT_FSIZE": unix.RLIMIT_FSIZE, "RLIMIT_LOCKS": unix.RLIMIT_LOCKS,
	"RLIMIT_MEMLOCK": unix.RLIMIT_MEMLOCK, "RLIMIT_MSGQUEUE": unix.RLIMIT_MSGQUEUE, "RLIMIT_NICE": unix.RLIMIT_NICE,
	"RLIMIT_NOFILE": unix.RLIMIT_NOFILE, "RLIMIT_NPROC": unix.RLIMIT_NPROC, "RLIMIT_RSS": unix.RLIMIT_RSS,
	"RLIMIT_RTPRIO": unix.RLIMIT_RTPRIO, "RLIMIT_RTTIME": unix.RLIMIT_RTTIME,
	"RLIMIT_SIGPENDING": unix.RLIMIT_SIGPENDING, "RLIMIT_STACK": unix.RLIMIT_STACK,
}

func convertProcess(spec *rspec.Process) (*libcontainer.Process, error) {
	if spec.SelinuxLabel != "" && !selinux.GetEnabled() {
		return nil, errors.New("process.selinuxLabel is set, but SELinux is disabled on this host")
	}
	rlimits, limitErr := convertRlimits(spec.Rlimits)
	affinity, affinityErr := configs.ConvertCPUAffinity(spec.ExecCPUAffinity)
	process := &libcontainer.Process{
		Args: spec.Args, Env: slices.Clone(spec.Env), Cwd: spec.Cwd,
		UID: int(spec.User.UID), GID: int(spec.User.GID),
		NoNewPrivileges: new(spec.NoNewPrivileges), AppArmorProfile: spec.ApparmorProfile, Label: spec.SelinuxLabel,
		Rlimits: rlimits, CPUAffinity: affinity, Scheduler: spec.Scheduler, IOPriority: spec.IOPriority,
		LogLevel: logLevel(),
	}
	for _, gid := range spec.User.AdditionalGids {
		process.AdditionalGroups = append(process.AdditionalGroups, int(gid))
	}
	if c := spec.Capabilities; c != nil {
		process.Capabilities = &configs.Capabilities{
			Bounding: c.Bounding, Permitted: c.Permitted, Effective: c.Effective, Inheritable: c.Inheritable, Ambient: c.Ambient,
		}
	}
	if size := spec.ConsoleSize; size != nil {
		process.ConsoleHeight, process.ConsoleWidth = uint16(size.Height), uint16(size.Width)
	}
	return process, errors.Join(limitErr, affinityErr)
}

func convertRlimits(limits []rspec.POSIXRlimit) ([]configs.Rlimit, error) {
	var converted []configs.Rlimit
	for _, limit := range limits {
		resource, known := rlimitResources[limit.Type]
		if !known {
			return nil, fmt.Errorf("process.rlimits: unknown type %q", limit.Type)
		}
		converted = append(converted, configs.Rlimit{Type: resource, Soft: limit.Soft, Hard: limit.Hard})
	}
	return converted, nil
}

// logLevel is this process's level, as libcontainer hands it to its re-exec.
func logLevel() string {
	return strconv.Itoa(int(logrus.GetLevel()))
}

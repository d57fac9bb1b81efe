//go:build cgo

package keeper

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/nsinit"
	"github.com/cordon-sandbox/cordon/runtime/internal/convert"
	"github.com/cordon-sandbox/cordon/specs"
)

// containerConfig converts a sandbox's spec for libcontainer. It leaves two things to nsinit: the user
// namespace, which libcontainer refuses unless it maps root, and the seccomp profile, which would keep
// nsinit from making that namespace.
func containerConfig(spec *specs.Spec) (*configs.Config, error) {
	linux := *spec.Linux
	linux.Namespaces = slices.DeleteFunc(slices.Clone(linux.Namespaces), func(ns rspec.LinuxNamespace) bool {
		return ns.Type == rspec.UserNamespace
	})
	linux.UIDMappings, linux.GIDMappings = nil, nil
	linux.Seccomp = nil
	linux.RootfsPropagation = "rprivate"

	plain := spec.OCI()
	plain.Root = &rspec.Root{Path: rootfsDir, Readonly: spec.Root.Readonly}
	plain.Process.Cwd = "/"
	if score := plain.Process.OOMScoreAdj; score != nil && *score > 0 {
		plain.Process.OOMScoreAdj = nil // nsinit gives it to commands, and must outlive them.
	}
	plain.Linux = &linux
	return specconv.CreateLibcontainerConfig(&specconv.CreateOpts{
		Spec:            plain,
		CgroupName:      fmt.Sprintf("cordon-%d", os.Getpid()),
		RootlessCgroups: true,
		// The seccomp filter refuses every use of keyrings, and a user may have only 200 of them.
		NoNewKeyring: true,
	})
}

// initProcess describes nsinit.
func initProcess(spec *specs.Spec) (*libcontainer.Process, error) {
	rlimits, err := convert.Rlimits(spec.Process.Rlimits)
	if err != nil {
		return nil, err
	}
	// nsinit drops these before Go starts. It needs the first to map root into its user namespace, and
	// the second if only another user may execute cordon's binary, as can happen after sudo.
	needed := []string{"CAP_SETFCAP", "CAP_DAC_OVERRIDE"}
	caller := spec.Process.User
	return &libcontainer.Process{
		Init:            true,
		Args:            []string{fmt.Sprintf("/proc/self/fd/%d", nsinit.ExecutableFD), role.Init},
		Env:             []string{nsinit.CallerVariable(caller.UID, caller.GID), "HOME=/", "GOMAXPROCS=1"},
		Capabilities:    &configs.Capabilities{Bounding: needed, Permitted: needed, Effective: needed},
		NoNewPrivileges: new(true),
		Rlimits:         rlimits,
		LogLevel:        convert.LogLevel(),
	}, nil
}

// inheritAffinity gives a process the keeper's CPU affinity, which libcontainer resets, so that taskset holds inside.
func inheritAffinity(pid int) error {
	var cpus unix.CPUSet
	if err := unix.SchedGetaffinity(0, &cpus); err != nil {
		return nil //nolint:nilerr // The host has more CPUs than a CPUSet holds, and the command gets them all.
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(pid, &cpus))
}

// withCause marks an error of libcontainer's as a refusal by the host, if it is one, so that the
// supervisor can fall back. These errors cross a pipe as text, so there is no errno to go by.
func withCause(err error) error {
	says := func(text string) bool { return strings.Contains(strings.ToLower(err.Error()), text) }
	refusals := []unix.Errno{unix.EPERM, unix.EACCES, unix.ENOSPC, unix.ENOSYS, unix.EINVAL}
	switch {
	case !slices.ContainsFunc(refusals, func(errno unix.Errno) bool { return says(errno.Error()) }):
		return err
	case says(`mounting "proc"`):
		return private.Because(private.CauseProc, err)
	case says(`mounting "sysfs"`):
		return private.Because(private.CauseSys, err)
	default:
		return private.Because(private.CauseNamespaces, err)
	}
}

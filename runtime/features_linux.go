//go:build cgo

package runtime

import (
	"fmt"
	"strconv"

	"github.com/opencontainers/runc/libcontainer/capabilities"
	"github.com/opencontainers/runc/libcontainer/configs"
	libseccomp "github.com/opencontainers/runc/libcontainer/seccomp"
	"github.com/opencontainers/runc/libcontainer/specconv"
	runcfeatures "github.com/opencontainers/runc/types/features"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/opencontainers/runtime-spec/specs-go/features"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/specs"
)

// Features says what this build understands, in the OCI's format.
func Features() features.Features {
	yes := new(true)
	f := features.Features{
		OCIVersionMin: "1.0.0",
		OCIVersionMax: rspec.Version,
		Hooks:         configs.KnownHookNames(),
		MountOptions:  specconv.KnownMountOptions(),
		Linux: &features.Linux{
			Namespaces:   specconv.KnownNamespaces(),
			Capabilities: capabilities.KnownCapabilities(),
			MemoryPolicy: &features.MemoryPolicy{
				Modes: specconv.KnownMemoryPolicyModes(),
				Flags: specconv.KnownMemoryPolicyFlags(),
			},
			Cgroup:          &features.Cgroup{V1: yes, V2: yes, Systemd: yes, SystemdUser: yes, Rdma: yes},
			IntelRdt:        &features.IntelRdt{Enabled: yes, Schemata: yes, Monitoring: yes},
			MountExtensions: &features.MountExtensions{IDMap: &features.IDMap{Enabled: yes}},
			NetDevices:      &features.NetDevices{Enabled: yes},
			Apparmor:        &features.Apparmor{Enabled: yes},
			Selinux:         &features.Selinux{Enabled: yes},
			Seccomp:         &features.Seccomp{Enabled: new(libseccomp.Enabled)},
		},
		Annotations: map[string]string{
			specs.AnnotationPrefix + "version":           buildinfo.Version,
			specs.AnnotationPrefix + "annotations":       specs.AnnotationLandlock + "," + specs.AnnotationWritable,
			specs.AnnotationPrefix + "landlock-abi":      strconv.Itoa(int(landlock.KernelABI())),
			runcfeatures.AnnotationRuncCheckpointEnabled: "false",
		},
		// The OCI lists under this name every annotation that changes what a runtime does.
		PotentiallyUnsafeConfigAnnotations: []string{
			"bundle", "org.systemd.property.", specs.AnnotationLandlock, specs.AnnotationWritable,
		},
	}
	if libseccomp.Enabled {
		s := f.Linux.Seccomp
		s.Actions = libseccomp.KnownActions()
		s.Operators = libseccomp.KnownOperators()
		s.Archs = libseccomp.KnownArchs()
		s.KnownFlags = libseccomp.KnownFlags()
		s.SupportedFlags = libseccomp.SupportedFlags()
		f.Annotations[runcfeatures.AnnotationLibseccompVersion] = LibseccompVersion()
	}
	return f
}

// LibseccompVersion is empty in a build without that library.
func LibseccompVersion() string {
	if !libseccomp.Enabled {
		return ""
	}
	major, minor, patch := libseccomp.Version()
	return fmt.Sprintf("%d.%d.%d", major, minor, patch)
}

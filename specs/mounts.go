package specs

import (
	"math"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// OptionNoFail marks, as in fstab, a mount whose path may have gone.
const OptionNoFail = "nofail"

// mounts lists a sandbox's mounts: the kernel's file systems, and then one for
// each rule but the root's, outer ones first.
func mounts(p *plan.Plan) []rspec.Mount {
	list := []rspec.Mount{
		fresh("proc", "/proc", "nodev", "noexec"),
		fresh("sysfs", "/sys", "nodev", "noexec", "ro"),
		fresh("tmpfs", "/dev", "noexec", "mode=755", "size=64k"),
		fresh("devpts", "/dev/pts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"),
		fresh("mqueue", "/dev/mqueue", "nodev", "noexec"),
	}
	if p.HostNetwork {
		// Only the owner of a network namespace may mount its sysfs.
		list[1] = bind(plan.Rule{Path: "/sys", Access: plan.Read})
	}
	for _, rule := range p.Rules[1:] {
		mount := ruleMount(rule, p)
		if rule.Fleeting {
			mount.Options = append(mount.Options, OptionNoFail)
		}
		list = append(list, mount)
	}
	return list
}

func ruleMount(rule plan.Rule, p *plan.Plan) rspec.Mount {
	switch {
	case rule.Access == plan.Private:
		return fresh("tmpfs", rule.Path, "nodev", privateMode(rule))
	case rule.Access == plan.Deny && rule.IsDir:
		// It can be entered, for what is granted beneath it, but not listed.
		return fresh("tmpfs", rule.Path, "nodev", "noexec", "ro", "mode=111")
	case rule.Access == plan.Deny:
		// A device under nodev cannot be opened. maskedPaths would read as empty.
		return rspec.Mount{Destination: rule.Path, Type: "bind", Source: "/dev/null", Options: []string{"bind", "ro", "nosuid", "nodev"}}
	}
	mount := bind(rule)
	if rule.ActAs != nil {
		mount.Options = append(mount.Options, "idmap")
		mount.UIDMappings, mount.GIDMappings = swap(rule.ActAs.UID, p.Caller.UID), swap(rule.ActAs.GID, p.Caller.GID)
	}
	return mount
}

func privateMode(rule plan.Rule) string {
	if rule.Shared {
		return "mode=1777"
	}
	return "mode=700"
}

func fresh(fsType, destination string, options ...string) rspec.Mount {
	return rspec.Mount{Destination: destination, Type: fsType, Source: fsType, Options: append([]string{"nosuid"}, options...)}
}

func bind(rule plan.Rule) rspec.Mount {
	options := []string{"rbind", "rnosuid", "rnodev"}
	if rule.Access != plan.Write {
		options = append(options, "rro")
	}
	return rspec.Mount{Destination: rule.Path, Type: "bind", Source: rule.Path, Options: options}
}

// swap returns a mapping that exchanges two ids and keeps all others. A file
// with an unmapped owner could not even be removed.
func swap(a, b uint32) []rspec.LinuxIDMapping {
	low, high := min(a, b), max(a, b)
	if low == high {
		return []rspec.LinuxIDMapping{{Size: math.MaxUint32}}
	}
	return slices.DeleteFunc([]rspec.LinuxIDMapping{
		{ContainerID: 0, HostID: 0, Size: low},
		{ContainerID: low, HostID: high, Size: 1},
		{ContainerID: low + 1, HostID: low + 1, Size: high - low - 1},
		{ContainerID: high, HostID: low, Size: 1},
		{ContainerID: high + 1, HostID: high + 1, Size: math.MaxUint32 - high - 1},
	}, func(m rspec.LinuxIDMapping) bool { return m.Size == 0 })
}

package container

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// mounts lists a sandbox's mounts: the kernel's file systems, and then one for
// each rule at which something changes, outer ones first.
func mounts(p *plan.Plan) []rspec.Mount {
	list := []rspec.Mount{
		specs.Fresh("proc", "/proc", "nodev", "noexec"),
		specs.Fresh("sysfs", "/sys", "nodev", "noexec", "ro"),
		specs.Fresh("tmpfs", "/dev", "noexec", "mode=755", "size=64k"),
		specs.Fresh("devpts", "/dev/pts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"),
		specs.Fresh("mqueue", "/dev/mqueue", "nodev", "noexec"),
	}
	if p.HostNetwork {
		// Only the owner of a network namespace may mount its sysfs.
		list[1] = bind(plan.Rule{Path: "/sys", Access: plan.Read}, p)
	}
	for _, rule := range p.Rules.Boundaries() {
		if rule.Path == plan.Terminals {
			continue // the fresh one serves
		}
		mount, outer := ruleMount(rule, p), p.Rules.At(filepath.Dir(rule.Path))
		isFolder := rule.IsDir || rule.Kind == plan.KindAbsent
		if rule.MayVanish || rule.Kind == plan.KindAbsent && outer.Access == plan.Read {
			mount.Options = append(mount.Options, specs.OptionNoFail)
		} else if rule.Origin == plan.User && isFolder && rule.Kind != plan.KindDevice && !rule.Access.Writable() && outer.Access == plan.Write {
			// Also for a directory that exists: it may be another run's placeholder.
			mount.Options = append(mount.Options, specs.OptionPlaceholder)
		}
		list = append(list, mount)
	}
	return list
}

func ruleMount(rule plan.Rule, p *plan.Plan) rspec.Mount {
	switch {
	case rule.HasText():
		mount := rspec.Mount{Destination: rule.Path, Type: specs.TypeText, Source: rule.Text, Options: []string{"nosuid", "nodev"}}
		if !rule.Access.Writable() {
			mount.Options = append(mount.Options, "ro")
		}
		return mount
	case p.IsReviewed(rule) && rule.IsDir:
		return rspec.Mount{Destination: rule.Path, Type: "overlay", Source: p.ChangeSet.Layer(rule.Path), Options: []string{"nosuid", "nodev", specs.OptionHold}}
	case p.IsReviewed(rule):
		mount := bind(rule, p)
		mount.Source = p.ChangeSet.Upper(rule.Path)
		return mount
	case rule.Access == plan.Private:
		return specs.Fresh("tmpfs", rule.Path, "nodev", privateMode(rule), privateSize(p))
	case rule.Access == plan.Cow, rule.Access == plan.Cache:
		return overlay(rule, p)
	case rule.Access == plan.Deny:
		return specs.Mask(rule.Path, rule.IsDir || rule.Kind == plan.KindAbsent)
	case rule.Kind == plan.KindAbsent:
		return specs.Fresh("tmpfs", rule.Path, "nodev", "noexec", "ro", "mode=555")
	default:
		return bind(rule, p)
	}
}

func privateMode(rule plan.Rule) string {
	if rule.WorldWritable {
		return "mode=1777"
	}
	return "mode=700"
}

func privateSize(p *plan.Plan) string {
	if size := cmp.Or(p.Limits.TmpSize, p.Limits.DefaultTmpSize); size > 0 {
		return fmt.Sprintf("size=%d", size)
	}
	return "size=25%"
}

func overlay(rule plan.Rule, p *plan.Plan) rspec.Mount {
	mount := rspec.Mount{Destination: rule.Path, Type: "overlay", Source: rule.Path, Options: []string{"nosuid", "nodev", specs.OptionCow}}
	if rule.Access == plan.Cache && p.State != "" {
		mount.Options = append(mount.Options, specs.OptionCache)
		if !p.DiscardCache {
			mount.Options = append(mount.Options, specs.OptionKeep)
			return mount
		}
	}
	mount.Options = append(mount.Options, privateSize(p))
	return mount
}

func bind(rule plan.Rule, p *plan.Plan) rspec.Mount {
	mount := rspec.Mount{Destination: rule.Path, Type: "bind", Source: rule.Path, Options: []string{"rbind", "rnosuid"}}
	if rule.Kind != plan.KindDevice {
		mount.Options = append(mount.Options, "rnodev")
	}
	if rule.Access != plan.Write {
		mount.Options = append(mount.Options, "rro")
	}
	if rule.ActAs != (plan.Owner{}) {
		mount.Options = append(mount.Options, "idmap")
		mount.UIDMappings, mount.GIDMappings = swap(rule.ActAs.UID, p.Caller.UID), swap(rule.ActAs.GID, p.Caller.GID)
	}
	return mount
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

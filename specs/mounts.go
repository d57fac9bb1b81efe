package specs

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// The mount options and types that only a sandbox's spec has.
const (
	// OptionNoFail marks, as in fstab, a mount whose path may have gone, or an
	// overlay that the file system may refuse.
	OptionNoFail = "nofail"
	// OptionPlaceholder has an empty directory made on the host, for the time of the
	// run, if the path is missing.
	OptionPlaceholder = "x-cordon.placeholder"
	// OptionMask marks a mount that hides its path, be that a file or a directory.
	OptionMask = "x-cordon.mask"
	// OptionCow overlays the source, and drops what is written.
	OptionCow = "x-cordon.cow"
	// OptionCache adds to OptionCow what earlier runs wrote.
	OptionCache = "x-cordon.cache"
	// OptionKeep adds to OptionCache what this run writes.
	OptionKeep = "x-cordon.keep"
	// OptionHold overlays the destination, and writes to the upper and work directories in the source.
	OptionHold = "x-cordon.hold"
	// OptionLayered mounts as bubblewrap does: once, over all that came before, and on
	// a mount point that is made if it is missing, also where that writes to the host.
	OptionLayered = "x-cordon.layered"
	// TypeSymlink is a symbolic link to the mount's source, made as OptionLayered would.
	TypeSymlink = "x-cordon.symlink"
	// TypeText is a file whose content is the mount's source.
	TypeText = "x-cordon.text"
)

// mounts lists a sandbox's mounts: the kernel's file systems, and then one for
// each rule at which something changes, outer ones first.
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
		list[1] = bind(plan.Rule{Path: "/sys", Access: plan.Read}, p)
	}
	for _, rule := range p.Rules.Boundaries() {
		if rule.Path == plan.Terminals {
			continue // the fresh one serves
		}
		mount, outer := ruleMount(rule, p), p.Rules.At(filepath.Dir(rule.Path))
		isFolder := rule.IsDir || rule.Absent
		if rule.Fleeting || rule.Absent && outer.Access == plan.Read {
			mount.Options = append(mount.Options, OptionNoFail)
		} else if rule.Origin == plan.User && isFolder && !rule.Device && !rule.Access.Writable() && outer.Access == plan.Write {
			// Also for a directory that exists: it may be another run's placeholder.
			mount.Options = append(mount.Options, OptionPlaceholder)
		}
		list = append(list, mount)
	}
	return list
}

func ruleMount(rule plan.Rule, p *plan.Plan) rspec.Mount {
	switch {
	case rule.Text != nil:
		mount := rspec.Mount{Destination: rule.Path, Type: TypeText, Source: *rule.Text, Options: []string{"nosuid", "nodev"}}
		if !rule.Access.Writable() {
			mount.Options = append(mount.Options, "ro")
		}
		return mount
	case p.Holds(rule) && rule.IsDir:
		return rspec.Mount{Destination: rule.Path, Type: "overlay", Source: p.ChangeSet.Layer(rule.Path), Options: []string{"nosuid", "nodev", OptionHold}}
	case p.Holds(rule):
		mount := bind(rule, p)
		mount.Source = p.ChangeSet.Upper(rule.Path)
		return mount
	case rule.Access == plan.Private:
		return fresh("tmpfs", rule.Path, "nodev", privateMode(rule), privateSize(p))
	case rule.Access == plan.Cow, rule.Access == plan.Cache:
		return overlay(rule, p)
	case rule.Access == plan.Deny:
		return Mask(rule.Path, rule.IsDir || rule.Absent)
	case rule.Absent:
		return fresh("tmpfs", rule.Path, "nodev", "noexec", "ro", "mode=555")
	default:
		return bind(rule, p)
	}
}

// Mask returns the mount that makes reading path an error. maskedPaths would
// make it read as empty.
func Mask(path string, isDir bool) rspec.Mount {
	if isDir {
		// It can be entered, for what is granted beneath it, but not listed.
		return fresh("tmpfs", path, "nodev", "noexec", "ro", "mode=111", OptionMask)
	}
	// A device under nodev cannot be opened.
	return rspec.Mount{Destination: path, Type: "bind", Source: "/dev/null", Options: []string{"bind", "ro", "nosuid", "nodev", OptionMask}}
}

func privateMode(rule plan.Rule) string {
	if rule.Shared {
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

func fresh(fsType, destination string, options ...string) rspec.Mount {
	return rspec.Mount{Destination: destination, Type: fsType, Source: fsType, Options: append([]string{"nosuid"}, options...)}
}

func overlay(rule plan.Rule, p *plan.Plan) rspec.Mount {
	mount := rspec.Mount{Destination: rule.Path, Type: "overlay", Source: rule.Path, Options: []string{"nosuid", "nodev", OptionCow}}
	if rule.Access == plan.Cache && p.State != "" {
		mount.Options = append(mount.Options, OptionCache)
		if !p.DiscardCache {
			mount.Options = append(mount.Options, OptionKeep)
			return mount
		}
	}
	mount.Options = append(mount.Options, privateSize(p))
	return mount
}

func bind(rule plan.Rule, p *plan.Plan) rspec.Mount {
	mount := rspec.Mount{Destination: rule.Path, Type: "bind", Source: rule.Path, Options: []string{"rbind", "rnosuid"}}
	if !rule.Device {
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

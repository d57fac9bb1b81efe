package container

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/specs"
)

// trustDir has the files that make programs trust the proxy. It lies in the one directory that every sandbox makes.
const trustDir = "/dev/cordon"

const gpgHome = trustDir + "/" + plan.GPGHomeName

// mounts lists a sandbox's mounts: the kernel's file systems, and then one for
// each rule at which something changes, outer ones first.
func mounts(p *plan.Plan) []rspec.Mount {
	sys := specs.Fresh("sysfs", "/sys", "nodev", "noexec", "ro")
	if p.HostNetwork {
		// Only the owner of a network namespace may mount its sysfs.
		sys = bind(plan.Rule{Path: "/sys", Access: plan.Read}, p)
	}
	list := []rspec.Mount{
		specs.Fresh("proc", "/proc", "nodev", "noexec"),
		sys,
		specs.Fresh("tmpfs", "/dev", "noexec", "mode=755", "size=64k"),
		specs.Fresh("devpts", "/dev/pts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"),
		specs.Fresh("mqueue", "/dev/mqueue", "nodev", "noexec"),
	}
	for _, file := range p.Routes.Trust {
		list = append(list, binaryFile(trustDir+"/"+file.Name, file.Content))
	}
	if len(p.GPGHome) > 0 {
		list = append(list, specs.Fresh("tmpfs", gpgHome, "nodev", "noexec", "mode=700", "size=16m"))
	}
	for _, file := range p.GPGHome {
		list = append(list, binaryFile(gpgHome+"/"+file.Name, file.Text))
	}
	for _, rule := range p.Rules.Boundaries() {
		if rule.Path == plan.Terminals {
			continue // The sandbox's own /dev/pts serves.
		}
		mount := ruleMount(rule, p)
		outer := p.Rules.At(filepath.Dir(rule.Path))
		if rule.MayVanish || rule.Kind == plan.KindAbsent && outer.Access == plan.Read {
			mount.Options = append(mount.Options, specs.OptionNoFail)
		} else if outer.Access == plan.Write && mayNeedPlaceholder(rule) {
			mount.Options = append(mount.Options, specs.OptionPlaceholder)
		}
		if isWhiteout(rule, outer) {
			mount.Options = append(mount.Options, specs.OptionWhiteout)
		}
		list = append(list, mount)
	}
	return list
}

// mayNeedPlaceholder reports whether a rule in a writable directory may need an empty directory to be
// mounted on. That includes a directory that exists, since it may be another run's placeholder.
func mayNeedPlaceholder(rule plan.Rule) bool {
	return rule.Origin == plan.User && !rule.Access.Writable() && rule.Kind != plan.KindDevice && mountsAsDir(rule)
}

// isWhiteout reports whether a rule keeps a login that the host may make from showing in a cache.
func isWhiteout(rule, outer plan.Rule) bool {
	return rule.Kind == plan.KindAbsent && rule.Origin == plan.Default && outer.Access == plan.Cache
}

func mountsAsDir(rule plan.Rule) bool { return rule.IsDir || rule.Kind == plan.KindAbsent }

// newMount returns a mount at a rule's path that honours neither setuid bits nor devices.
func newMount(rule plan.Rule, fsType, source string, options ...string) rspec.Mount {
	options = append([]string{"nosuid", "nodev"}, options...)
	return rspec.Mount{Destination: rule.Path, Type: fsType, Source: source, Options: options}
}

func binaryFile(path, content string) rspec.Mount {
	encoded := base64.StdEncoding.EncodeToString([]byte(content))
	return newMount(plan.Rule{Path: path}, specs.TypeText, encoded, "ro", specs.OptionBase64)
}

func ruleMount(rule plan.Rule, p *plan.Plan) rspec.Mount {
	switch {
	case rule.HasText() && rule.Access.Writable():
		return newMount(rule, specs.TypeText, rule.Text, privateSize(p), specs.OptionShared)
	case rule.HasText():
		return newMount(rule, specs.TypeText, rule.Text, "ro")
	case p.IsReviewed(rule) && rule.IsDir:
		return newMount(rule, "overlay", p.ChangeSet.Layer(rule.Path), specs.OptionReview)
	case p.IsReviewed(rule):
		mount := bind(rule, p)
		mount.Source = p.ChangeSet.Upper(rule.Path)
		return mount
	case rule.Access == plan.Private:
		return specs.Fresh("tmpfs", rule.Path, "nodev", privateMode(rule), privateSize(p), specs.OptionShared)
	case rule.Access == plan.Cow, rule.Access == plan.Cache:
		return overlay(rule, p)
	case rule.Access == plan.OwnHome:
		return newMount(rule, "bind", home.Mounted(p, rule.Path).Files(), "bind", specs.OptionHome)
	case rule.Kind == plan.KindClosed && rule.IsDir:
		return specs.Fresh("tmpfs", rule.Path, "nodev", "noexec", "ro", closedMode(rule, p))
	case rule.Access == plan.Deny:
		return specs.Mask(rule.Path, mountsAsDir(rule))
	case rule.Kind == plan.KindAbsent:
		return specs.Fresh("tmpfs", rule.Path, "nodev", "noexec", "ro", "mode=555")
	default:
		return bind(rule, p)
	}
}

// closedMode lets a directory that leads to something be listed, since some tools list each one above a project.
func closedMode(rule plan.Rule, p *plan.Plan) string {
	if p.LeadsFurther(rule.Path) {
		return "mode=555"
	}
	return specs.MaskClosed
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
	if rule.Access != plan.Cache || p.State == "" {
		return newMount(rule, "overlay", rule.Path, specs.OptionCow, privateSize(p), specs.OptionShared)
	}
	mount := newMount(rule, "overlay", rule.Path, specs.OptionCow, specs.OptionCache)
	if p.DiscardCache {
		mount.Options = append(mount.Options, privateSize(p), specs.OptionShared)
	} else {
		mount.Options = append(mount.Options, specs.OptionKeep)
	}
	if rule.Redirected != "" {
		mount.Options = append(mount.Options, specs.OptionRedirected+rule.Redirected)
	}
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
		mount.UIDMappings = swap(rule.ActAs.UID, p.Caller.UID)
		mount.GIDMappings = swap(rule.ActAs.GID, p.Caller.GID)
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

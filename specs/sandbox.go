package specs

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	goruntime "runtime"
	"slices"
	"strings"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// NewSandbox returns a spec with a sandbox's shape, for the caller uid and gid. It
// has a read-only root and no mounts, filter or command.
func NewSandbox(uid, gid uint32, hostNetwork bool) *Spec {
	return &Spec{
		Spec: rspec.Spec{
			Version: rspec.Version,
			Root:    &rspec.Root{Path: "/", Readonly: true},
			Linux: &rspec.Linux{
				Namespaces:        namespaces(hostNetwork),
				UIDMappings:       []rspec.LinuxIDMapping{{ContainerID: uid, HostID: uid, Size: 1}},
				GIDMappings:       []rspec.LinuxIDMapping{{ContainerID: gid, HostID: gid, Size: 1}},
				RootfsPropagation: "rprivate",
			},
		},
		Process: &Process{Process: rspec.Process{
			User: rspec.User{UID: uid, GID: gid}, Capabilities: &rspec.LinuxCapabilities{}, NoNewPrivileges: true,
		}},
		Cordon: &Extension{Version: ExtensionVersion},
	}
}

// FromPlan returns the spec of a sandbox that runs args.
func FromPlan(p *plan.Plan, args []string) (*Spec, error) {
	arch, err := seccomp.ParseArch(goruntime.GOARCH)
	if err != nil {
		return nil, err
	}
	spec := NewSandbox(p.Caller.UID, p.Caller.GID, p.HostNetwork)
	spec.Root.Readonly, spec.Mounts, spec.Linux.Resources = p.Rules[0].Access != plan.Write, mounts(p), resources(p.Limits)
	spec.Linux.Seccomp = seccomp.Profile(arch, seccomp.Options{NotRoot: p.Caller.UID != 0, Ptrace: p.AllowPtrace, Userns: p.AllowUserns})
	spec.Process.Args, spec.Process.Env, spec.Process.Cwd, spec.Process.Landlock = args, p.Environ(plan.Container), p.Dir, secondWall(p)
	spec.Cordon.Pins, spec.Cordon.SetAside, spec.Cordon.BestEffort = p.Pins, p.Watch.SetAside, p.BestEffort
	if p.State != "" {
		spec.Cordon.State = &State{Folder: string(p.State), Workspace: p.Workspace}
	}
	for _, link := range p.Links {
		spec.Cordon.Symlinks = append(spec.Cordon.Symlinks, Symlink(link))
	}
	spec.Linux.ReadonlyPaths = p.KernelFiles
	return spec, nil
}

// FromTightening returns the parts of a spec that a running sandbox can take on.
// p is the Plan with t in it.
func FromTightening(p *plan.Plan, t plan.Tightening) *Spec {
	spec := &Spec{Spec: rspec.Spec{Version: rspec.Version}, Cordon: &Extension{Version: ExtensionVersion, Pins: p.Pins, SetAside: p.Watch.SetAside}}
	for _, rule := range slices.Concat(t.Add, t.Renew) {
		mount := ruleMount(rule, p)
		mount.Options = append(mount.Options, OptionNoFail)
		spec.Mounts = append(spec.Mounts, mount)
	}
	return spec
}

// Borrow has a sandbox's spec bind the host's /proc or /sys, in place of a fresh one.
func (s *Spec) Borrow(dir string) {
	for i, mount := range s.Mounts {
		if mount.Destination == dir && mount.Type != "bind" {
			options := []string{"rbind", "rnosuid", "rnodev"}
			if slices.Contains(mount.Options, "ro") {
				options = append(options, "rro")
			}
			s.Mounts[i] = rspec.Mount{Destination: dir, Type: "bind", Source: dir, Options: options}
		}
	}
}

func namespaces(hostNetwork bool) []rspec.LinuxNamespace {
	list := []rspec.LinuxNamespace{
		{Type: rspec.UserNamespace},
		{Type: rspec.MountNamespace},
		{Type: rspec.PIDNamespace},
		{Type: rspec.IPCNamespace},
		{Type: rspec.UTSNamespace},
		{Type: rspec.CgroupNamespace},
	}
	if !hostNetwork {
		list = append(list, rspec.LinuxNamespace{Type: rspec.NetworkNamespace})
	}
	return list
}

// secondWall confines writes to what the mounts make writable. It names just
// what this kernel enforces, without best effort: the mounts make up for the
// rest only on such a kernel, so an older one must refuse the spec.
func secondWall(p *plan.Plan) *Landlock {
	abi := p.LandlockABI
	if abi < landlock.ABIRefer {
		return nil
	}
	writable, devices := []string{"/dev/mqueue"}, []string{"/dev", "/proc"}
	for _, rule := range append(p.Rules[:1:1], p.Rules.Boundaries()...) {
		if rule.Access.Writable() {
			writable = append(writable, rule.Path)
		} else if rule.Device {
			devices = append(devices, rule.Path)
		}
	}
	section := &Landlock{
		HandledAccess: LandlockHandled{
			FS:     supportedNames(landlock.Write|landlock.ResolveUnix, abi),
			Scoped: supportedNames(landlock.AllScopes, abi),
		},
		Rules: LandlockRules{PathBeneath: []LandlockPaths{
			{AllowedAccess: supportedNames(landlock.Write, abi), Paths: writable},
			{AllowedAccess: supportedNames(landlock.WriteFile, abi), Paths: devices},
		}},
		EnableBestEffort: new(false),
	}
	for _, rule := range p.Rules {
		if rule.Socket && abi >= landlock.ABIUnixPaths {
			grant := LandlockPaths{AllowedAccess: landlock.Names(landlock.ResolveUnix), Paths: []string{rule.Path}}
			section.Rules.PathBeneath = append(section.Rules.PathBeneath, grant)
		}
	}
	return section
}

func supportedNames[S landlock.Set](set S, abi landlock.ABI) []string {
	return landlock.Names(landlock.Supported(set, abi))
}

// IsSandbox reports whether s has the shape of a sandbox: the host's own root,
// and a new user namespace that maps one user to itself. libcontainer cannot
// take that as it is, so it runs under a keeper.
func (s *Spec) IsSandbox() bool {
	return s.Root != nil && s.Root.Path == "/" && s.hasNew(rspec.UserNamespace) &&
		mapsOneToItself(s.Linux.UIDMappings) && mapsOneToItself(s.Linux.GIDMappings)
}

// HasNamespace reports whether s makes or joins a namespace of that kind.
func (s *Spec) HasNamespace(kind rspec.LinuxNamespaceType) bool {
	return s.Linux != nil && slices.ContainsFunc(s.Linux.Namespaces, func(ns rspec.LinuxNamespace) bool { return ns.Type == kind })
}

func (s *Spec) hasNew(kind rspec.LinuxNamespaceType) bool {
	return s.Linux != nil && slices.Contains(s.Linux.Namespaces, rspec.LinuxNamespace{Type: kind})
}

func mapsOneToItself(mappings []rspec.LinuxIDMapping) bool {
	return len(mappings) == 1 && mappings[0].Size == 1 && mappings[0].ContainerID == mappings[0].HostID
}

// CheckSandbox names the first thing in a sandbox's spec that could not be
// honoured for the caller.
func (s *Spec) CheckSandbox(uid, gid uint32) error {
	if !s.IsSandbox() {
		return errors.New(`not a sandbox's spec: that has the root "/", and a user namespace that maps the caller to itself`)
	}
	if err := s.Process.Check(); err != nil {
		return err
	}
	user, mappedUID, mappedGID := s.Process.User, s.Linux.UIDMappings[0].HostID, s.Linux.GIDMappings[0].HostID
	if mappedUID != uid || mappedGID != gid || user.UID != uid || user.GID != gid {
		return fmt.Errorf("the spec is for user %d:%d and maps %d:%d, but cordon runs as %d:%d; print it again as this user",
			user.UID, user.GID, mappedUID, mappedGID, uid, gid)
	}
	if !s.hasNew(rspec.MountNamespace) || !s.hasNew(rspec.PIDNamespace) {
		return errors.New("a sandbox's spec needs new mount and pid namespaces")
	}
	for _, field := range []struct {
		name  string
		isSet bool
	}{
		{"an annotation of " + AnnotationPrefix, s.hasOwnAnnotation()},
		{"hooks", holdsAnything(s.Hooks)},
		{"process.capabilities", s.Process.hasCapabilities()},
		{"process.user.additionalGids", len(user.AdditionalGids) > 0},
		{"process.terminal", s.Process.Terminal},
		{"process.apparmorProfile", s.Process.ApparmorProfile != ""},
		{"linux.cgroupsPath", s.Linux.CgroupsPath != ""},
		{"linux.resources, but for a memory limit, a pids limit and a CPU quota,", hasOtherResources(s.Linux.Resources)},
	} {
		if field.isSet {
			return fmt.Errorf("%s cannot be honoured in a sandbox's spec; remove it", field.name)
		}
	}
	return nil
}

func (s *Spec) hasOwnAnnotation() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.Annotations)), func(key string) bool {
		return strings.HasPrefix(key, AnnotationPrefix)
	})
}

func holdsAnything[T any](section *T) bool {
	return section != nil && !reflect.ValueOf(*section).IsZero()
}

func (p *Process) hasCapabilities() bool {
	c := p.Capabilities
	return c != nil && len(slices.Concat(c.Bounding, c.Effective, c.Permitted, c.Inheritable, c.Ambient)) > 0
}

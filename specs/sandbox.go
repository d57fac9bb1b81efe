package specs

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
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

// BindHostDir has a sandbox's spec bind the host's /proc or /sys, in place of mounting a new one.
func (s *Spec) BindHostDir(dir string) {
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

// IsSandbox reports whether s has the shape of a sandbox: the host's own root,
// and a new user namespace that maps one user to itself. libcontainer cannot
// take that as it is, so it runs under a keeper.
func (s *Spec) IsSandbox() bool {
	return s.Root != nil && s.Root.Path == "/" && s.hasNew(rspec.UserNamespace) &&
		mapsOneToItself(s.Linux.UIDMappings) && mapsOneToItself(s.Linux.GIDMappings)
}

// HasNamespace reports whether s makes or joins a namespace of that kind.
func (s *Spec) HasNamespace(kind rspec.LinuxNamespaceType) bool {
	isKind := func(ns rspec.LinuxNamespace) bool { return ns.Type == kind }
	return s.Linux != nil && slices.ContainsFunc(s.Linux.Namespaces, isKind)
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
		return errors.New(`not a sandbox's spec: that has the root "/", ` +
			"and a user namespace that maps the caller to itself")
	}
	if err := s.Process.Check(); err != nil {
		return err
	}
	user := s.Process.User
	mappedUID, mappedGID := s.Linux.UIDMappings[0].HostID, s.Linux.GIDMappings[0].HostID
	if mappedUID != uid || mappedGID != gid || user.UID != uid || user.GID != gid {
		return fmt.Errorf(
			"the spec is for user %d:%d and maps %d:%d, but cordon runs as %d:%d; print it again as this user",
			user.UID, user.GID, mappedUID, mappedGID, uid, gid)
	}
	if !s.hasNew(rspec.MountNamespace) || !s.hasNew(rspec.PIDNamespace) {
		return errors.New("a sandbox's spec needs new mount and pid namespaces")
	}
	const otherResources = "linux.resources, but for a memory limit, a pids limit and a CPU quota,"
	for _, field := range []struct {
		name  string
		isSet bool
	}{
		{"an annotation of " + AnnotationPrefix, s.hasOwnAnnotation()},
		{"hooks", isSet(s.Hooks)},
		{"process.capabilities", s.Process.hasCapabilities()},
		{"process.user.additionalGids", len(user.AdditionalGids) > 0},
		{"process.terminal", s.Process.Terminal},
		{"process.apparmorProfile", s.Process.ApparmorProfile != ""},
		{"linux.cgroupsPath", s.Linux.CgroupsPath != ""},
		{otherResources, hasOtherResources(s.Linux.Resources)},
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

// isSet reports whether a section is there and not empty.
func isSet[T any](section *T) bool {
	return section != nil && !reflect.ValueOf(*section).IsZero()
}

func (p *Process) hasCapabilities() bool {
	c := p.Capabilities
	return c != nil && len(slices.Concat(c.Bounding, c.Effective, c.Permitted, c.Inheritable, c.Ambient)) > 0
}

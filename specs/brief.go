package specs

import (
	"encoding/json"
	"reflect"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// A brief holds what most sandboxes' specs differ in. Package json studies every type that
// a value could hold, which for a Spec takes a millisecond, at each end.
type brief struct {
	UID, GID                uint32
	HostNetwork, WritableFS bool
	Mounts                  []rspec.Mount
	ReadonlyPaths           []string
	Cordon                  *Extension
	// Whole stands in for all the others, for a spec that they do not describe.
	Whole json.RawMessage `json:",omitempty"`
}

func (b brief) spec() *Spec {
	s := NewSandbox(b.UID, b.GID, b.HostNetwork)
	s.Root.Readonly, s.Mounts, s.Linux.ReadonlyPaths, s.Cordon = !b.WritableFS, b.Mounts, b.ReadonlyPaths, b.Cordon
	return s
}

// ForKeeper encodes a sandbox's spec for another process of this binary. It leaves out the
// command, its secrets, and the walls that nsinit builds.
func (s *Spec) ForKeeper() (_ []byte, err error) {
	outer := *s
	outer.Process, outer.Linux = &Process{Process: s.Process.Process}, new(*s.Linux)
	outer.Process.Args, outer.Process.Env, outer.Process.Cwd, outer.Linux.Seccomp = nil, nil, "", nil
	escaped := outer.escaped()
	b := brief{
		UID: s.Process.User.UID, GID: s.Process.User.GID, HostNetwork: !s.HasNamespace(rspec.NetworkNamespace), WritableFS: !s.Root.Readonly,
		Mounts: escaped.Mounts, ReadonlyPaths: s.Linux.ReadonlyPaths, Cordon: escaped.Cordon,
	}
	if !reflect.DeepEqual(b.spec(), escaped) {
		b = brief{}
		if b.Whole, err = outer.Encode(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(b)
}

// FromSupervisor reverses ForKeeper.
func FromSupervisor(text []byte) (*Spec, error) {
	var b brief
	if err := json.Unmarshal(text, &b); err != nil {
		return nil, err
	}
	if b.Whole != nil {
		return Decode(b.Whole)
	}
	s := b.spec()
	if s.Cordon == nil {
		return s, nil
	}
	return s, s.unescape()
}

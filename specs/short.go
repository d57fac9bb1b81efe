package specs

import (
	"encoding/json"
	"reflect"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// A shortSpec holds only the fields in which most sandboxes' specs differ from NewSandbox's.
// It exists only to shorten start-up. encoding/json prepares, by reflection, for every type that a
// value could hold, and for a Spec that takes a millisecond in the supervisor and again in the keeper.
type shortSpec struct {
	UID, GID                uint32
	HostNetwork, WritableFS bool
	Mounts                  []rspec.Mount
	ReadonlyPaths           []string
	Cordon                  *Extension
	// Whole is the encoded spec, in place of the other fields, if they do not describe it exactly.
	Whole json.RawMessage `json:",omitempty"`
}

func (short shortSpec) spec() *Spec {
	s := NewSandbox(short.UID, short.GID, short.HostNetwork)
	s.Root.Readonly = !short.WritableFS
	s.Mounts = short.Mounts
	s.Linux.ReadonlyPaths = short.ReadonlyPaths
	s.Cordon = short.Cordon
	return s
}

// ForKeeper encodes a sandbox's spec for the keeper. It leaves out what the supervisor sends to nsinit
// instead: the command with its environment, Landlock and seccomp.
func (s *Spec) ForKeeper() ([]byte, error) {
	outer := *s
	outer.Process = &Process{Process: s.Process.Process}
	outer.Process.Args, outer.Process.Env, outer.Process.Cwd = nil, nil, ""
	outer.Linux = new(*s.Linux)
	outer.Linux.Seccomp = nil
	escaped := outer.escaped()
	short := shortSpec{
		UID:           s.Process.User.UID,
		GID:           s.Process.User.GID,
		HostNetwork:   !s.HasNamespace(rspec.NetworkNamespace),
		WritableFS:    !s.Root.Readonly,
		Mounts:        escaped.Mounts,
		ReadonlyPaths: s.Linux.ReadonlyPaths,
		Cordon:        escaped.Cordon,
	}
	if reflect.DeepEqual(short.spec(), escaped) {
		return json.Marshal(short)
	}
	whole, err := outer.Encode()
	if err != nil {
		return nil, err
	}
	return json.Marshal(shortSpec{Whole: whole})
}

// FromSupervisor reverses ForKeeper.
func FromSupervisor(text []byte) (*Spec, error) {
	var short shortSpec
	if err := json.Unmarshal(text, &short); err != nil {
		return nil, err
	}
	if short.Whole != nil {
		return Decode(short.Whole)
	}
	s := short.spec()
	if s.Cordon == nil {
		return s, nil
	}
	return s, s.unescape()
}

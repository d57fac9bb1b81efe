package specs

import (
	"encoding/json"
	"reflect"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// A brief is a short form of a sandbox's spec: the fields in which most differ from NewSandbox's.
// It exists only to shorten start-up. encoding/json prepares, by reflection, for every type that a
// value could hold, and for a Spec that takes a millisecond in the supervisor and again in the keeper.
type brief struct {
	UID, GID                uint32
	HostNetwork, WritableFS bool
	Mounts                  []rspec.Mount
	ReadonlyPaths           []string
	Cordon                  *Extension
	// Whole is the encoded spec, in place of the other fields, if they do not describe it exactly.
	Whole json.RawMessage `json:",omitempty"`
}

func (b brief) spec() *Spec {
	s := NewSandbox(b.UID, b.GID, b.HostNetwork)
	s.Root.Readonly = !b.WritableFS
	s.Mounts = b.Mounts
	s.Linux.ReadonlyPaths = b.ReadonlyPaths
	s.Cordon = b.Cordon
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
	b := brief{
		UID:           s.Process.User.UID,
		GID:           s.Process.User.GID,
		HostNetwork:   !s.HasNamespace(rspec.NetworkNamespace),
		WritableFS:    !s.Root.Readonly,
		Mounts:        escaped.Mounts,
		ReadonlyPaths: s.Linux.ReadonlyPaths,
		Cordon:        escaped.Cordon,
	}
	if reflect.DeepEqual(b.spec(), escaped) {
		return json.Marshal(b)
	}
	whole, err := outer.Encode()
	if err != nil {
		return nil, err
	}
	return json.Marshal(brief{Whole: whole})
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

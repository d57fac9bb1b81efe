package specs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// MaxSize is the largest spec that Load reads, in bytes.
const MaxSize = 16 << 20

// A Spec is an OCI runtime spec. Its Process takes the place of the embedded
// one, which stays nil.
type Spec struct {
	rspec.Spec
	Process *Process `json:"process,omitempty"`
	// Cordon is read only in a sandbox's spec. It is a key and no annotation,
	// because engines drop unknown keys but let pod authors write annotations.
	Cordon *Extension `json:"cordon,omitempty"`
}

// A Process is the OCI process with the proposed Landlock section.
type Process struct {
	rspec.Process
	Landlock *Landlock `json:"landlock,omitempty"`
}

// ExtensionVersion is the version of the Extension's format.
const ExtensionVersion = 1

// Extension holds what a sandbox needs and the OCI format cannot say.
type Extension struct {
	Version int `json:"version"`
	// Escaped says that arguments, variables and paths are percent-encoded,
	// because one of them is not UTF-8.
	Escaped bool `json:"escaped,omitempty"`
	// Symlinks are made in the spec's tmpfs mounts.
	Symlinks []Symlink `json:"symlinks,omitempty"`
	// ClosedDirs are made there too, empty and with mode 000.
	ClosedDirs []string `json:"closedDirs,omitempty"`
	// Pins cannot be renamed or removed.
	Pins []string `json:"pins,omitempty"`
	// SetAside paths are renamed if they appear.
	SetAside []string `json:"setAside,omitempty"`
	// Checkouts are the git work trees in which paths are denied.
	Checkouts []Checkout `json:"checkouts,omitempty"`
	// State says where caches and the registry of placeholders are kept.
	State *State `json:"state,omitempty"`
	// BestEffort lets the sandbox start without a limit that it cannot have.
	BestEffort bool `json:"bestEffort,omitempty"`
	// Filter is a compiled seccomp program, which applies to the process from its exec on.
	Filter seccomp.Program `json:"filter,omitempty"`
}

// State names cordon's state directory, and the workspace whose part of it is used.
type State struct {
	Dir       string `json:"folder"`
	Workspace string `json:"workspace"`
	// CacheOwner, if set, names another workspace, whose caches are used.
	CacheOwner string `json:"cacheOwner,omitempty"`
}

// A Symlink is a symbolic link at Path.
type Symlink struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// OCI returns the spec in the released format, without cordon's additions.
func (s *Spec) OCI() *rspec.Spec {
	plain := s.Spec
	if s.Process != nil {
		plain.Process = &s.Process.Process
	}
	return &plain
}

// Load reads a spec file. As the OCI demands, unknown keys are ignored.
func Load(path string) (*Spec, error) {
	text, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	spec, err := Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return spec, nil
}

// Decode reverses Encode.
func Decode(text []byte) (*Spec, error) {
	spec, err := unmarshal(text)
	if err != nil {
		return nil, err
	}
	if spec.Cordon == nil {
		return spec, nil
	}
	if spec.Cordon.Version != ExtensionVersion {
		return nil, fmt.Errorf("cordon.version is %d, and this release reads %d; print the spec again",
			spec.Cordon.Version, ExtensionVersion)
	}
	return spec, spec.unescape()
}

// unmarshal shortens start-up. encoding/json first prepares, by reflection, for every type that a value
// could hold. So the sections for other systems are left raw, and decoded only if a spec has one.
func unmarshal(text []byte) (*Spec, error) {
	var usual struct {
		Spec
		Solaris json.RawMessage `json:"solaris"`
		Windows json.RawMessage `json:"windows"`
		VM      json.RawMessage `json:"vm"`
		ZOS     json.RawMessage `json:"zos"`
		FreeBSD json.RawMessage `json:"freebsd"`
	}
	if err := textfile.UnmarshalJSON(text, &usual); err != nil {
		return nil, err
	}
	if len(slices.Concat(usual.Solaris, usual.Windows, usual.VM, usual.ZOS, usual.FreeBSD)) == 0 {
		return &usual.Spec, nil
	}
	whole := &Spec{}
	return whole, textfile.UnmarshalJSON(text, whole)
}

// ForKeeper encodes a sandbox's spec for the keeper. It leaves out what the supervisor sends to nsinit
// instead: the command with its environment, Landlock and seccomp.
func (s *Spec) ForKeeper() ([]byte, error) {
	outer := *s
	outer.Process = &Process{Process: s.Process.Process}
	outer.Process.Args, outer.Process.Env, outer.Process.Cwd = nil, nil, ""
	outer.Linux = new(*s.Linux)
	outer.Linux.Seccomp = nil
	return outer.Encode()
}

// Encode returns the spec as JSON, with every byte of its strings kept.
func (s *Spec) Encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(s.escaped())
	return out.Bytes(), err
}

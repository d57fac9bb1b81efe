// Package plan resolves a Policy against a host, once. It decides everything
// and changes nothing. Backends see the resulting Plan, and never the Policy.
package plan

import (
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/internal/state"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/policy"
)

// A Plan says exactly what a sandbox is. Its paths are absolute and hold no
// symbolic links. It is not changed once resolved.
type Plan struct {
	Workspace string
	// Dir is where the command starts.
	Dir   string
	Rules Rules
	// Links are the symbolic links that lead to a granted path, and that a rule
	// would otherwise hide.
	Links []Link
	// Pins are the folders and links that lead to a guarded path. They cannot be
	// renamed or removed, which would free that path.
	Pins []string
	// KernelFiles are the entries of /proc to make read-only.
	KernelFiles []string
	// Watch says what to look at once the command has ended.
	Watch Watch
	// State is empty on a host where nothing can be kept.
	State        state.Folder
	DiscardCache bool

	// HostNetwork shares the host's network, in place of an empty one.
	HostNetwork              bool
	AllowPtrace, AllowUserns bool
	Limits                   Limits
	// BestEffort lets a run go on without a user's rule that cannot be enforced.
	BestEffort bool

	// Env is the command's environment, and Scrubbed names what was left out.
	Env      []string
	Scrubbed []string
	// Notices tell the user of surprises in the Plan.
	Notices []string

	Caller      Owner
	LandlockABI landlock.ABI
}

// Limits bound the whole process tree. Zero means none; sizes are in bytes.
type Limits struct {
	Timeout               time.Duration
	Memory, Pids, TmpSize int64
	CPUs                  float64
}

// Watch lists what the host would execute, and the command can write all the same.
type Watch struct {
	// Absent paths are named in a notice if they appear, and Present ones if they change.
	Absent, Present []string
	// SetAside paths would redirect git, or widen a later run. One that appears is renamed.
	SetAside []string
	// Roots are searched for repositories, except in Unguarded.
	Roots, Unguarded []string
	// Repositories were there already.
	Repositories
	// Untracked settings are guarded only because git does not track them, by checkout.
	Untracked map[string][]string
	// StillGuarded marks those that git does track, but only since a run added them.
	StillGuarded map[string]bool
}

// Guards reports whether the default guards apply at path.
func (w Watch) Guards(path string) bool {
	return !slices.ContainsFunc(w.Unguarded, func(dir string) bool { return paths.Within(path, dir) })
}

// An Owner is a user and a group.
type Owner struct {
	UID, GID uint32
}

// A Link is a symbolic link at Path that resolves to Target.
type Link struct {
	Path, Target string
}

// Origin says who wanted a rule, and so what follows if it cannot be enforced.
type Origin int

// The origins, weakest first.
const (
	Default Origin = iota
	User
)

func (o Origin) String() string { return [...]string{Default: "default", User: "user"}[o] }

// Backend names a backend, for code that may not look at a Policy.
type Backend = policy.Backend

// Container is the backend with namespaces.
const Container = policy.BackendContainer

// SandboxVariable tells a command which backend confines it.
const SandboxVariable = "CORDON_SANDBOX"

// Environ returns the environment of a command that runs in backend. skipped
// lists the default caches that the backend could not overlay.
func (p *Plan) Environ(backend Backend, skipped ...string) []string {
	env := slices.Clone(p.Env)
	for _, path := range skipped {
		for _, entry := range p.Rules.At(path).Redirects {
			env = setEntry(env, entry)
		}
	}
	return setVariable(env, SandboxVariable, string(backend))
}

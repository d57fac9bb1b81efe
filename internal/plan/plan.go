// Package plan resolves a Policy against a host, once. It decides everything
// and changes nothing. Backends see the resulting Plan, and never the Policy.
package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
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
	// Pins are the directories and links that lead to a guarded path. They cannot be
	// renamed or removed, which would free that path.
	Pins []string
	// KernelFiles are the entries of /proc to make read-only.
	KernelFiles []string
	// Reviewed lists the writable directories and files whose changes are held back, in the
	// change set at ChangeSet.
	Reviewed  Rules
	ChangeSet state.ChangeSet
	// Watch says what to look at once the command has ended.
	Watch Watch
	// State is empty on a host where nothing can be kept.
	State        state.Dir
	DiscardCache bool
	// Redirected is the directory that variables move tools' caches to.
	Redirected string
	Copies     []Copy
	// AgentDir, in State, must be made before the sandbox is. It is empty without an agent.
	AgentDir string
	// HostTemp says that the temporary directories are the host's, and not private.
	HostTemp bool

	// HostNetwork shares the host's network, in place of an empty one.
	HostNetwork              bool
	AllowPtrace, AllowUserns bool
	Limits                   Limits
	Routes                   Routes
	// Denials asks for a seccomp listener.
	Denials bool
	// Demands are the walls, besides those of Rules, that the user asked for by name.
	Demands []Need
	// BestEffort lets a run go on without a user's rule that cannot be enforced.
	BestEffort bool

	// Env is the command's environment, and Scrubbed names what was left out.
	Env      []string
	Scrubbed []string
	// Given names the variables that the user set, which no default replaces.
	Given []string
	// Notices tell the user of surprises in the Plan.
	Notices []report.Notice

	Caller      Owner
	LandlockABI landlock.ABI

	// asked and redirects are what another command's environment is made from.
	asked     policy.Policy
	redirects []string
}

// Limits bound the whole process tree. Zero means none; sizes are in bytes.
type Limits struct {
	Timeout               time.Duration
	Memory, Pids, TmpSize int64
	CPUs                  float64
	// DefaultTmpSize stands in for a TmpSize that the user did not give.
	DefaultTmpSize int64
}

// Watch lists what the host would execute, and the command can write all the same.
type Watch struct {
	// Absent paths are named in a notice if they appear, and Present ones if they change.
	Absent, Present []string
	// SetAside paths would redirect git, or widen a later run. One that appears is renamed.
	SetAside []string
	// Roots are searched for repositories, except in Unguarded.
	Roots, Unguarded []string
	// Searched lists the directories of that search, for a sandbox that is Lasting.
	Searched []string
	// Consulted lists, likewise, the files that would get a rule if they held a secret.
	Consulted []string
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

// The backends.
const (
	Container = policy.BackendContainer
	Landlock  = policy.BackendLandlock
	Seatbelt  = policy.BackendSeatbelt
	MXC       = policy.BackendMXC
	// Unconfined is no backend at all, and no Policy can ask for it.
	Unconfined Backend = "none"
)

// SandboxVariable tells a command which backend confines it.
const SandboxVariable = "CORDON_SANDBOX"

// Environ returns the environment of a command that runs in backend. skipped
// lists the default caches that the backend could not overlay.
func (p *Plan) Environ(backend Backend, skipped ...string) []string {
	env := slices.Clone(p.Env)
	for _, path := range skipped {
		env = p.Override(env, p.Rules.At(path).Redirects...)
	}
	return setVariable(env, SandboxVariable, string(backend))
}

// Override sets entries, as NAME=VALUE, in env, but for those that the user set.
func (p *Plan) Override(env []string, entries ...string) []string {
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(p.Given, name) {
			env = setVariable(env, name, value)
		}
	}
	return env
}

// Variable returns a value in the command's environment, or "".
func (p *Plan) Variable(name string) string {
	value, _ := lookupVariable(p.Env, name)
	return value
}

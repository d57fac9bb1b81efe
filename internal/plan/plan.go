// Package plan resolves a Policy against a host, once. It decides everything
// and changes nothing. Backends see the resulting Plan, and never the Policy.
//
// Resolve lists the steps in their order. They apply the tables of package defaults, ask
// package hostfs where paths lead, and leave the command's variables to package env.
package plan

import (
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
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
	// NewDirs are to be writable, and are missing. They get their rules once they are made, from the next Resolve.
	NewDirs []string
	// MakesDirs says that some writable directory is made if it is missing.
	MakesDirs bool
	// Links are the symbolic links that lead to a granted path, and that a rule
	// would otherwise hide.
	Links []Link
	// Siblings are the closed directories beside those that lead to the workspace. A sandbox with
	// mounts has them too, so that using one is refused, and does not look like a wrong name.
	Siblings []string
	// Pins are the directories and links that lead to a guarded path. They cannot be
	// renamed or removed, which would free that path.
	Pins []string
	// KernelFiles are the entries of /proc to make read-only.
	KernelFiles []string
	// Reviewed lists the writable directories and files whose changes go into ChangeSet, and not to the host.
	Reviewed  Rules
	ChangeSet state.ChangeSet
	// Undo applies to the run, or under review to the applying of its changes.
	Undo Undo
	// Watch says what to look at once the command has ended.
	Watch Watch
	// Mediated says that the supervisor performs the command's writes to settings and to git's config.
	Mediated bool
	// Named says that the sandbox outlasts its commands, and so may get more restrictions.
	Named bool
	// State is empty on a host where nothing can be kept.
	State        state.Dir
	DiscardCache bool
	// Redirected is the directory that variables move tools' caches to.
	Redirected string
	Copies     []Copy
	// GoBin is where `go install` puts a program on the host.
	GoBin string
	// CacheOwner is the workspace whose store has the caches. The worktrees of a repository share those of its first.
	CacheOwner string
	// PnpmStore is where pnpm has its store on the host, if it is in use.
	PnpmStore string
	// GPGHome holds the files with which gpg's home directory starts, if the command may use the agent.
	GPGHome []Copy
	// Home is the real path of the directory that HOME names, if the sandbox has its own in that place.
	Home string
	// SearchMemo, if set, makes the next Resolve quicker once it is saved in the workspace's store.
	SearchMemo []byte
	// WithoutPackages, if set, is a directory in which the search met no node_modules and no virtual environment.
	WithoutPackages string
	// RunID names what is kept in State for this run alone.
	RunID string
	Agent Agent
	// HostTemp says that the temporary directories are the host's, and not private.
	HostTemp bool

	// HostNetwork shares the host's network, in place of an empty one.
	HostNetwork              bool
	AllowPtrace, AllowUserns bool
	Limits                   Limits
	Routes                   Routes
	// Denials asks for a seccomp listener.
	Denials bool
	// FlagNeeds are the features that the user asked for other than through a rule on a path.
	FlagNeeds []Need
	// BestEffort lets a run go on without a user's rule that cannot be enforced.
	BestEffort bool

	// Env is the command's environment, and Scrubbed names what was left out.
	Env      []string
	Scrubbed []string
	// StandIns holds, as NAME=VALUE, what the command has in the place of each secret.
	StandIns []string
	// Given names the variables that the user set, which no default replaces.
	Given []string
	// Notices tell the user of surprises in the Plan.
	Notices []report.Notice

	Caller      Owner
	LandlockABI landlock.ABI
	// HasListener says that the supervisor can perform system calls for a command.
	HasListener bool

	// envRules and redirects, the entries that move tools' caches, make each command's environment.
	envRules  env.Rules
	redirects []string
	hasGlobs  bool
	// executable is cordon's own binary.
	executable string
	// homes holds the real paths of the caller's home directories.
	homes []string
	// mavenRepository and cargoConfig are the host's, if it has them.
	mavenRepository, cargoConfig string
	// offline says that no route leads to a package registry.
	offline bool
	// These serve the advice on Denials, and are filled only for that. runByHost lists the files in a
	// home directory that the host runs.
	baseDirs  []string
	runByHost []defaults.Entry
}

// Kernel holds what decides which features a Linux backend has.
type Kernel struct {
	LandlockABI landlock.ABI
	HasListener bool
	// HasHostNetwork says that the listener leaves sockets alone.
	HasHostNetwork bool
}

// Kernel returns that of p's host.
func (p *Plan) Kernel() Kernel {
	return Kernel{LandlockABI: p.LandlockABI, HasListener: p.HasListener, HasHostNetwork: p.HostNetwork}
}

// Limits bound the whole process tree. Zero means none; sizes are in bytes.
type Limits struct {
	Timeout               time.Duration
	Memory, Pids, TmpSize int64
	CPUs                  float64
	// DefaultTmpSize applies, where a backend can enforce it, if TmpSize is zero.
	DefaultTmpSize int64
}

// An Owner is a user and a group.
type Owner = hostfs.Owner

// A Link is a symbolic link and the real path that it resolves to.
type Link = hostfs.Link

// Origin says who wanted a rule, and so what follows if it cannot be enforced.
type Origin int

// The origins, weakest first.
const (
	Default Origin = iota
	User
)

var originNames = [...]string{Default: "default", User: "user"}

func (o Origin) String() string { return originNames[o] }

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

// Outline returns a Plan with no rules, whose namespaces and kernel files are those that p will resolve to.
// It is nil if p has limits, which must be in force before a sandbox's first process starts.
func Outline(p policy.Policy, host hostfs.Host) *Plan {
	if p.Limits.Memory != 0 || p.Limits.Pids != 0 || p.Limits.CPUs != 0 {
		return nil
	}
	outline := &Plan{Dir: "/", Rules: Rules{{Path: "/", Access: Read, IsDir: true}}, Caller: host.Caller}
	outline.HostNetwork = p.Net.Mode == policy.NetHost
	if host.Caller.UID == 0 {
		outline.KernelFiles, _ = hostfs.KernelFiles() // Resolve meets the same error.
	}
	return outline
}

// Minimal returns the Plan of a sandbox that keeps nothing and can write nothing,
// and that a host refuses if it refuses p. It serves to find out which backend would run p.
func (p *Plan) Minimal() *Plan {
	rules := Rules{{Path: "/", Access: Read, IsDir: true}}
	if i := slices.IndexFunc(p.Rules, Rule.actsAsOwner); i >= 0 {
		rule := p.Rules[i]
		rules = append(rules, Rule{Path: rule.Path, Access: Read, IsDir: rule.IsDir, ActAs: rule.ActAs})
	}
	return &Plan{Dir: "/", Rules: rules, Caller: p.Caller, LandlockABI: p.LandlockABI, HasListener: p.HasListener}
}

// Package plan resolves a Policy against a host, once. It decides everything
// and changes nothing. Backends see the resulting Plan, and never the Policy.
package plan

import (
	"slices"
	"time"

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
	// KernelFiles are the entries of /proc to make read-only.
	KernelFiles []string
	// HostNetwork shares the host's network, in place of an empty one.
	HostNetwork bool
	// Env is the command's environment, and Scrubbed names what was left out.
	Env      []string
	Scrubbed []string
	Timeout  time.Duration
	// Notices tell the user of surprises in the Plan.
	Notices []string

	Caller      Owner
	LandlockABI landlock.ABI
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

// Backend names a backend, for code that may not look at a Policy.
type Backend = policy.Backend

// Container is the backend with namespaces.
const Container = policy.BackendContainer

// SandboxVariable tells a command which backend confines it.
const SandboxVariable = "CORDON_SANDBOX"

// Environ returns the environment of a command that runs in backend.
func (p *Plan) Environ(backend Backend) []string {
	return setVariable(slices.Clone(p.Env), SandboxVariable, string(backend))
}

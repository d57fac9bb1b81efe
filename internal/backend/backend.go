// Package backend defines what every way of confining a Plan has in common: a few small
// interfaces, and one table of what each backend can enforce.
//
// Backend, Sandbox and Process are what all backends do. The interfaces in optional.go are
// what only some do, and callers find them by a type assertion.
package backend

import (
	"context"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// A Backend confines commands as a Plan says.
type Backend interface {
	Name() plan.Backend
	// Describe returns, in the backend's native format, what it would be given to run args.
	// It works on every OS.
	Describe(p *plan.Plan, args []string) ([]byte, error)
	// Open builds a sandbox with no command in it, and ctx bounds only that. It takes the Plan
	// from a function, so that it can start its processes while the Plan is being resolved.
	// If the host refuses what the backend is built on, the error is an *Unavailable.
	Open(ctx context.Context, resolve func() (*plan.Plan, error)) (Sandbox, error)
}

// A Sandbox runs commands under one set of restrictions.
type Sandbox interface {
	Info() Info
	// Environ returns the environment of the command that p was resolved for.
	Environ(p *plan.Plan) []string
	// Start returns once the command runs. Its error has a report.Code.
	Start(Command) (Process, error)
	// Close kills every process in the sandbox, and returns once they are gone.
	Close() Status
}

// Info says how a sandbox turned out.
type Info struct {
	// LandlockABI is the version of Landlock that confines the commands, or zero.
	LandlockABI landlock.ABI
	// Gaps are those that only building the sandbox could reveal.
	Gaps    []Gap
	Notices []report.Notice
	// Homes are the sandbox's own home directories. The caller closes them, after the sandbox.
	Homes []*home.Home
}

// Status is what a sandbox has to report, between two commands or at its end.
type Status struct {
	// Notices are those that no earlier Status had.
	Notices []report.Notice
	// Gaps are the new restrictions that the sandbox could not take on.
	Gaps []Gap
	// OOMKills counts all the processes that the limit on memory has killed so far.
	OOMKills uint64
	// Err says why the sandbox ended its commands by itself, if it did.
	Err error
}

// A Command is what to run, and the state that it starts in.
type Command struct {
	Args, Env []string
	Dir       string
	Umask     int
	// Ignored lists the signals that the command starts out ignoring.
	Ignored []syscall.Signal
	// Streams are its standard input, output and error.
	Streams [3]*os.File
	// Terminal asks for a new pseudo-terminal in place of the streams that it names.
	Terminal *terminal.Settings
	// Extra, if set, becomes descriptor 3. Only a Shareable sandbox takes one.
	Extra *os.File
	// Inherited files, sorted by descriptor, keep their numbers. Only a sandbox made from a spec takes them.
	Inherited []*os.File
	// Filter binds the command from its exec on. Only a sandbox made from a spec takes one.
	Filter seccomp.Program
	// Only says that the sandbox runs no other command, and so may end with this one.
	Only bool
}

// A Process is a command that has started.
type Process interface {
	// Signal does nothing if no process is left in the scope.
	Signal(syscall.Signal, Scope)
	// Events is closed after Drained, or when the sandbox dies.
	Events() <-chan Event
}

// Scope says which processes a signal goes to.
type Scope int

// The scopes go from narrowest to widest.
const (
	// ScopeCommand is the command's own process.
	ScopeCommand Scope = iota
	// ScopeGroup is its process group.
	ScopeGroup
	// ScopeTree is every process that it started, wherever that has moved since.
	ScopeTree
)

// An Event is a change in a Process.
type Event struct {
	Kind EventKind
	// Code is the exit status for Exited, and the signal's number for Stopped and Killed.
	Code int
}

// EventKind says what happened.
type EventKind int

// These are the kinds of event.
const (
	Stopped EventKind = iota
	Exited
	Killed
	// Drained follows Exited or Killed, once nothing that the command started is left.
	// Unless the command is the only one, it comes only after a signal with ScopeTree.
	Drained
)

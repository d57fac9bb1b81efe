// Package backend is what every way of confining a Plan has in common: one
// interface, and one table of what each can enforce.
package backend

import (
	"context"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/landlock"
)

// A Backend confines commands as a Plan says.
type Backend interface {
	Name() plan.Backend
	// Describe returns, in the backend's native format, what it would be given
	// to run args. It works on every OS.
	Describe(p *plan.Plan, args []string) ([]byte, error)
	// Up builds a sandbox with no command in it. ctx bounds only that. It calls
	// resolve once, and may start what it can before.
	Up(ctx context.Context, resolve func() (*plan.Plan, error)) (Sandbox, error)
}

// A Sandbox runs commands inside one set of walls.
type Sandbox interface {
	Start(Command) (Process, error)
	Built() Built
	// RestoreOnDeath has a terminal get its modes back if this process is killed.
	RestoreOnDeath(terminal *os.File, modes []byte)
	// Close ends every process in the sandbox, and returns once they are gone.
	Close() Ending
}

// Built says how a sandbox turned out.
type Built struct {
	// LandlockABI is the version that confines the commands, or zero.
	LandlockABI landlock.ABI
	// Skipped lists the default caches that could not be overlaid.
	Skipped []string
	// Unenforced names the limits that best effort left out.
	Unenforced []string
}

// An Ending is what a sandbox has to say once it is over.
type Ending struct {
	// OutOfMemory says that the limit on memory killed a process.
	OutOfMemory bool
	Notices     []string
	// Error says why the sandbox ended its commands, if it did.
	Error string
}

// A Command is what to run, and the state that it starts in.
type Command struct {
	Args, Env []string
	Dir       string
	Umask     int
	// Ignored lists the signals that it starts out ignoring.
	Ignored []syscall.Signal
	// Streams are its standard input, output and error.
	Streams [3]*os.File
	// Terminal asks for a pseudo-terminal in place of the streams that it names.
	Terminal *protocol.Terminal
}

// A Process is a command that has started.
type Process interface {
	// Signal does nothing if there is nobody left to reach.
	Signal(syscall.Signal, protocol.Reach)
	// Terminal is the master of its pseudo-terminal, or nil. The caller closes it.
	Terminal() *os.File
	// Foreground continues a command that stopped because it wanted the keyboard.
	Foreground()
	// Events is closed after Drained, or else when the sandbox is lost.
	Events() <-chan Event
}

// An Event is a change in a Process.
type Event struct {
	Kind EventKind
	// Code is the exit status for Exited, and else the signal's number.
	Code int
}

// EventKind says what happened.
type EventKind int

// The kinds of event.
const (
	Stopped EventKind = iota
	Exited
	Killed
	// Drained follows Exited or Killed, once nothing that the command started is left.
	Drained
)

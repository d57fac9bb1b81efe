// Package protocol is what a sandbox's three processes say to each other: the
// supervisor on the host, the keeper that runs libcontainer, and nsinit inside.
// The supervisor has a socket to each of the others. The end of a socket is a
// message too: whoever loses the supervisor ends the sandbox.
package protocol

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// Version changes whenever a message changes its meaning.
const Version = 1

// A role is the argument by which cordon, started again, knows its job.
const (
	RoleKeeper = "cordon:keeper"
	RoleInit   = "cordon:init"
	// RoleConfine applies Landlock in a foreign bundle, and executes its process.
	RoleConfine = "cordon:confine"
	// RoleLookup is a hook that checks, at create, what RoleConfine will need.
	RoleLookup = "cordon:lookup"
	// RoleIdle does nothing: it is started only for its user namespace.
	RoleIdle = "cordon:idle"
)

// SocketFD is where the keeper and nsinit find their socket.
const SocketFD = 3

// A Message has exactly one field set, besides Files.
type Message struct {
	// From the supervisor to the keeper.
	Up *Up `json:"up,omitempty"`

	// From the supervisor to nsinit.
	Confine *Confine `json:"confine,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Signal  *Signal  `json:"signal,omitempty"`

	// To the supervisor.
	Ready  *Ready   `json:"ready,omitempty"`
	Event  *Event   `json:"event,omitempty"`
	Failed *Failure `json:"failed,omitempty"`
	Log    *Log     `json:"log,omitempty"`

	// Files travel with the message. The receiver closes them.
	Files []*os.File `json:"-"`
}

// Up asks the keeper to build a sandbox. Its file is nsinit's socket. The
// answer is Ready or Failed.
type Up struct {
	Spec json.RawMessage `json:"spec"`
	// Debug asks for the keeper's log, as Log messages.
	Debug bool `json:"debug,omitempty"`
}

// Ready says that a request was carried out.
type Ready struct{}

// Confine gives nsinit its walls, before any Start. They go up with the first
// command, whose streams they must let through.
type Confine struct {
	Landlock landlock.Ruleset `json:"landlock"`
	Seccomp  seccomp.Program  `json:"seccomp"`
}

// CommandID tells the commands of one sandbox apart. The supervisor picks it.
type CommandID int

// Start asks nsinit for a command. Its files are the three standard streams.
// The answer is Ready or Failed.
type Start struct {
	ID    CommandID        `json:"id"`
	Args  []rawtext.String `json:"args"`
	Env   []rawtext.String `json:"env"`
	Dir   rawtext.String   `json:"dir"`
	Umask int              `json:"umask"`
	// Ignored lists the signals that the command starts out ignoring.
	Ignored []syscall.Signal `json:"ignored,omitempty"`
}

// Reach says which processes a signal goes to.
type Reach int

// The reaches.
const (
	ReachCommand Reach = iota
	ReachGroup
	ReachAll
)

// Signal asks nsinit to send a signal. It has no answer.
type Signal struct {
	ID     CommandID      `json:"id"`
	Signal syscall.Signal `json:"signal"`
	Reach  Reach          `json:"reach"`
}

// Event tells of a change in a command.
type Event struct {
	ID CommandID `json:"id"`
	// Status is what wait4 gave for a command that stopped or ended.
	Status uint32 `json:"status"`
	// Drained, in place of Status, says that nothing it started is left.
	Drained bool `json:"drained,omitempty"`
}

// Cause is the part of a Failure that its receiver acts on.
type Cause int

// The causes.
const (
	CauseOther Cause = iota
	// CauseNamespaces means that the host refuses namespaces, or mounts in them.
	CauseNamespaces
	CauseNotFound
	CauseNotExecutable
)

// A Failure is an error that crosses a socket.
type Failure struct {
	Cause   Cause          `json:"cause"`
	Message rawtext.String `json:"message"`
}

func (f *Failure) Error() string { return string(f.Message) }

// Because gives err a Cause.
func Because(cause Cause, err error) *Failure {
	return &Failure{Cause: cause, Message: rawtext.String(err.Error())}
}

// CauseOf returns the Cause that err was given, if any.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Cause
	}
	return CauseOther
}

// Log is a line of the debug log, or a warning.
type Log struct {
	Warning bool           `json:"warning,omitempty"`
	Text    rawtext.String `json:"text"`
}

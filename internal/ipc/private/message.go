// Package private is what a sandbox's three processes say to each other: the
// supervisor on the host, the keeper that runs libcontainer, and nsinit inside.
// The supervisor has a socket to each of the others. The end of a socket is a
// message too: whoever loses the supervisor ends the sandbox.
package private

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// version changes whenever a message changes its meaning, or its place in Message.
const version = 3

// SocketFD is where the keeper and nsinit find their socket.
const SocketFD = 3

// A Message has exactly one field set, besides Files.
type Message struct {
	// From the supervisor to the keeper, or the last two to the reaper.
	Up    *Up
	Guard *Guard
	// Terminal has the user's terminal as its file, to be restored if the supervisor dies.
	Terminal *terminal.Settings
	Down     *Down

	// From the supervisor to nsinit.
	Scratch    *Scratch
	Confine    *Confine
	Bind       *Bind
	Start      *Start
	Signal     *Signal
	Foreground *Foreground
	Socket     *Socket
	// Rest says that a sandbox for many commands has none just now. It has no answer.
	Rest *struct{}

	// To the supervisor.
	Ready     *Ready
	Checked   *Checked
	Ended     *Ended
	Event     *Event
	Listening *Listening
	Failed    *Failure
	Log       *Log

	// Files travel with the message. The receiver closes them.
	Files []*os.File
}

// Warm has package json study the messages of a command's life, which takes longer than
// sending them does. It is for a process that has time to spare before its first.
func Warm() {
	_, _ = json.Marshal(struct { // it is empty, and so has a form
		Bind   *Bind
		Start  *Start
		Ready  *Ready
		Event  *Event
		Signal *Signal
	}{})
}

// Up asks the keeper to build a sandbox. Its file is nsinit's socket. The
// answer is Ready or Failed.
type Up struct {
	Spec json.RawMessage `json:"spec"`
	// Debug asks for the keeper's log, as Log messages.
	Debug bool `json:"debug,omitempty"`
}

// Ready says that a request was carried out.
// The keeper's has these fields, and nsinit's a command's terminal as its file.
type Ready struct {
	// Skipped lists the optional overlays that failed.
	Skipped []rawtext.String `json:"skipped,omitempty"`
	// Unenforced names the limits that best effort left out.
	Unenforced []UnenforcedLimit `json:"unenforced,omitempty"`
	// Cgroups are the supervisor's to remove, should the keeper be killed.
	Cgroups []string `json:"cgroups,omitempty"`
	// Mark is nsinit's, for a command that is not the only one: the soft RLIMIT_LOCKS of its processes.
	Mark uint64 `json:"mark,omitempty"`
	// PidsByRlimit says that no cgroup counts the processes.
	PidsByRlimit bool `json:"pids_by_rlimit,omitempty"`
}

// An UnenforcedLimit names a limit by its flag, and says why the host cannot enforce it.
type UnenforcedLimit struct {
	Flag string `json:"flag"`
	Why  string `json:"why"`
}

// SetAside tells that the keeper renamed a file which had appeared at Path.
type SetAside struct {
	Path    rawtext.String `json:"path"`
	NewName rawtext.String `json:"new_name"`
}

// Guard asks the keeper to check the guards now, and to add some. The first must
// come before any command. The answer is Checked or Failed.
type Guard struct {
	// Spec holds the mounts to add, and all the pins and paths to set aside.
	Spec json.RawMessage `json:"spec"`
	// Drop lists the mounts to renew no more.
	Drop []rawtext.String `json:"drop,omitempty"`
	// Roots are the writable directories, in which pins may come to lie.
	Roots []rawtext.String `json:"roots,omitempty"`
}

// Checked tells what has happened since the last one.
type Checked struct {
	SetAside []SetAside `json:"set_aside,omitempty"`
	// OOMKills counts all the processes that the limit on memory has killed.
	OOMKills uint64 `json:"oom_kills,omitempty"`
}

// Down asks the keeper to end the sandbox. The answer is Ended.
type Down struct{}

// Ended is the keeper's last word.
type Ended struct {
	OOMKills uint64     `json:"oom_kills,omitempty"`
	SetAside []SetAside `json:"set_aside,omitempty"`
	// CleanupErrors tell what went wrong in the tear-down.
	CleanupErrors []rawtext.String `json:"cleanup_errors,omitempty"`
	// Error says why the keeper ended the run itself, if it did.
	Error rawtext.String `json:"error,omitempty"`
}

// Foreground gives its terminal to a command that started in the background.
type Foreground struct {
	ID CommandID `json:"id"`
}

// Socket asks nsinit for a new TCP socket of the sandbox's network, which the
// supervisor then binds or connects. The answer is Ready with that file, or Failed.
type Socket struct {
	IPv6 bool `json:"ipv6,omitempty"`
}

// InitThreads is how many threads nsinit holds under a limit on processes, which
// counts them too.
const InitThreads = 12

// Scratch names the directory that the reaper removes at its end. It is sent before
// the directory is made, so that no moment of death leaves one behind.
type Scratch struct {
	Path rawtext.String `json:"path"`
}

// Confine gives nsinit its walls, before any Start. They go up with the first
// command, whose streams they must let through. The answer is Ready or Failed.
type Confine struct {
	Landlock landlock.Ruleset `json:"landlock,omitzero"`
	// Pids is the limit on processes, or 0. ByRlimit has nsinit enforce it.
	Pids     int64           `json:"pids,omitempty"`
	ByRlimit bool            `json:"by_rlimit,omitempty"`
	Seccomp  seccomp.Program `json:"seccomp"`
	// Watching is tried in Seccomp's place. Listening tells how that went.
	Watching seccomp.Program `json:"watching,omitempty"`
}

// Listening has the listener of a Watching filter as its file, or else says why not.
type Listening struct {
	Error string `json:"error,omitempty"`
}

// Bind is Confine for the reaper. Its file is a Landlock Draft, which is complete
// by the first Start. Without one it confines nothing.
type Bind struct {
	HandledFS landlock.FS     `json:"handled_fs"`
	Seccomp   seccomp.Program `json:"seccomp"`
	Watching  seccomp.Program `json:"watching,omitempty"`
	// StandIn leaves root its power over other users' files.
	StandIn bool `json:"stand_in"`
}

// CommandID tells the commands of one sandbox apart. The supervisor picks it.
type CommandID int

// Start asks nsinit for a command. Its files are the standard streams that are no terminal.
// The answer is Ready or Failed.
type Start struct {
	ID    CommandID        `json:"id"`
	Args  []rawtext.String `json:"args"`
	Env   []rawtext.String `json:"env"`
	Dir   rawtext.String   `json:"dir"`
	Umask int              `json:"umask"`
	// Ignored lists the signals that the command starts out ignoring.
	Ignored []syscall.Signal `json:"ignored,omitempty"`
	// Terminal asks for a pseudo-terminal in place of the streams that it names.
	Terminal *terminal.Settings `json:"terminal,omitempty"`
	// Inherited gives the files that follow the streams their numbers, in rising order.
	Inherited []int `json:"inherited,omitempty"`
	// Filter binds the command alone, from its exec on.
	Filter seccomp.Program `json:"filter,omitempty"`
	// Last says that this is the sandbox's only command: every process is its own,
	// and nsinit ends once none is left.
	Last bool `json:"last,omitempty"`
}

// Reach says which processes a signal goes to.
type Reach int

// The reaches.
const (
	ReachCommand Reach = iota
	ReachGroup
	// ReachAll is all that the command started. Drained follows once none is left.
	ReachAll
	// ReachSandbox is ReachAll for every command at once.
	ReachSandbox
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
	// Alone says that no process is left in the sandbox.
	Alone bool `json:"alone,omitempty"`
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
	// CauseProc and CauseSys mean that it refuses a fresh /proc, or /sys, as the
	// kernel does where parts of its own are masked.
	CauseProc
	CauseSys
	// CauseStandIn means that it refuses an idmapped mount.
	CauseStandIn
	// CauseTerminal means that no pseudo-terminal can be opened.
	CauseTerminal
	// CauseDir means that the working directory cannot be entered.
	CauseDir
	// CauseFull means that there is no room for another process.
	CauseFull
	// CauseUnenforceable means that the host cannot enforce a limit.
	CauseUnenforceable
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

package private

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/mediate/leftover"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// version changes whenever a message changes its meaning, or its place in Message.
const version = 4

// SocketFD is the descriptor at which the keeper, nsinit and the reaper find their socket.
const SocketFD = 3

// A Message has exactly one field set, besides Files.
type Message struct {
	// These go from the supervisor to the keeper. The reaper takes Terminal and Down too.
	Begin *Begin
	Up    *Up
	Guard *Guard
	View  *View
	// Terminal has the user's terminal as its file, to be restored if the supervisor dies.
	Terminal *terminal.Settings
	Down     *Down

	// These go from the supervisor to nsinit or the reaper.
	Scratch *Scratch
	// Leftover has no answer.
	Leftover      *leftover.Update
	Confine       *Confine
	ConfineReaper *ConfineReaper
	Start         *Start
	Signal        *Signal
	Foreground    *Foreground
	Socket        *Socket
	// Idle says that a named sandbox has no command just now, so memory can be released.
	// The keeper takes it too. It has no answer.
	Idle *struct{}

	// These go to the supervisor.
	Ready     *Ready
	Checked   *Checked
	Ended     *Ended
	Event     *Event
	Listening *Listening
	Failed    *Failure
	Log       *Log

	// MarkEnd goes to the keeper or the reaper, and has the file for an EndMarker. It has no answer.
	MarkEnd *struct{}

	// Files travel with the message. The receiver closes them.
	Files []*os.File
}

// Begin is the keeper's first message. Its file is nsinit's socket. It has no answer.
type Begin struct {
	// Outline, if set, is a spec whose container is likely to be that of the one in Up.
	Outline json.RawMessage `json:"outline,omitempty"`
	// Debug asks for the keeper's log, as Log messages.
	Debug bool `json:"debug,omitempty"`
}

// Up asks the keeper to build a sandbox. The answer is Ready or Failed.
type Up struct {
	Spec   json.RawMessage `json:"spec"`
	Caller Caller          `json:"caller"`
}

// Caller says whose systemd to ask for a cgroup.
type Caller struct {
	UID        int    `json:"uid"`
	RuntimeDir string `json:"runtime_dir"`
}

// Limits are those of a cgroup. Zero means none.
type Limits struct {
	// Memory and MemoryAndSwap are in bytes.
	Memory        int64 `json:"memory,omitempty"`
	MemoryAndSwap int64 `json:"memory_and_swap,omitempty"`
	Pids          int64 `json:"pids,omitempty"`
	// CPUQuota is how much of each CPUPeriod may be used. Both are in microseconds.
	CPUQuota  int64  `json:"cpu_quota,omitempty"`
	CPUPeriod uint64 `json:"cpu_period,omitempty"`
}

// Ready says that a request was carried out. In the answer to Start, its file is the master of the
// command's terminal, if it has one. Every field but Mark belongs to the answer to Up.
// The answer to ConfineReaper has Unenforced, Cgroups and InScope.
type Ready struct {
	// InitPID is nsinit's id on the host, if it has a network namespace.
	InitPID int `json:"init_pid,omitempty"`
	// Skipped lists the optional overlays that failed.
	Skipped []rawtext.String `json:"skipped,omitempty"`
	// Unenforced names the limits that best effort left out.
	Unenforced []UnenforcedLimit `json:"unenforced,omitempty"`
	// Cgroups are the supervisor's to remove, should the keeper or the reaper be killed.
	Cgroups []string `json:"cgroups,omitempty"`
	// InScope says that systemd removes them instead.
	InScope bool `json:"in_scope,omitempty"`
	// Mark is the soft RLIMIT_LOCKS that tells a command's processes from others, unless it is the only command.
	Mark uint64 `json:"mark,omitempty"`
	// PidsByRlimit says that no cgroup counts the processes.
	PidsByRlimit bool `json:"pids_by_rlimit,omitempty"`
	// DefaultPids is the cap on processes that applies since none was asked for, or 0.
	DefaultPids uint64 `json:"default_pids,omitempty"`
	// Git tells of the checkouts in which paths are denied.
	Git GitNews `json:"git,omitzero"`
}

// An UnenforcedLimit names a limit by its flag, and says why the host cannot enforce it.
type UnenforcedLimit struct {
	Flag string `json:"flag"`
	Why  string `json:"why"`
}

// SetAside reports that the keeper renamed a file which had appeared at Path.
type SetAside struct {
	Path    rawtext.String `json:"path"`
	NewName rawtext.String `json:"new_name"`
}

// Guard asks the keeper to check the guards now, and to add some. The first must
// come before any command. The answer is Checked or Failed.
type Guard struct {
	// Spec holds the mounts to add, and all the pins, checkouts and paths to set aside.
	Spec json.RawMessage `json:"spec"`
	// Drop lists the mounts that are no longer to be renewed.
	Drop []rawtext.String `json:"drop,omitempty"`
	// Roots are the writable directories, beneath which later pins may lie.
	Roots []rawtext.String `json:"roots,omitempty"`
}

// View asks the keeper to change what the sandbox sees of guarded files. The answer is Checked or Failed.
type View struct {
	// Grant is a spec whose first mount opens a path. Its others, its pins and its paths to set aside lie beneath.
	Grant json.RawMessage `json:"grant,omitempty"`
	// Show are files to mount, read-only, and Hide those to unmount if they still are mounted.
	Show []ShownFile `json:"show,omitempty"`
	Hide []ShownFile `json:"hide,omitempty"`
	// Forget lists the paths that are no longer to be guarded or set aside.
	Forget []rawtext.String `json:"forget,omitempty"`
}

// A ShownFile is a file of the host's at Source that the sandbox sees at Path.
type ShownFile struct {
	Path   rawtext.String `json:"path"`
	Source rawtext.String `json:"source"`
}

// Checked is the answer to Guard and to View. SetAside lists what was renamed since the previous answer.
type Checked struct {
	SetAside []SetAside `json:"set_aside,omitempty"`
	Git      GitNews    `json:"git,omitzero"`
	// OOMKills counts all the processes that the limit on memory has killed.
	OOMKills uint64 `json:"oom_kills,omitempty"`
}

// Down asks the keeper to end the sandbox. The answer is Ended.
type Down struct{}

// Ended is the keeper's last message, and that of a reaper that has a cgroup.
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
	// Datagram asks for a UDP socket instead, and Routing for one that sets the network's routes.
	Datagram bool `json:"datagram,omitempty"`
	Routing  bool `json:"routing,omitempty"`
	// Listing asks for one that lists the network's sockets.
	Listing bool `json:"listing,omitempty"`
}

// InitThreads is how many threads nsinit holds under a limit on processes, which
// counts them too.
const InitThreads = 12

// Scratch names the directory that the reaper removes at its end. It is sent before
// the directory is made, so that none is left behind whenever the supervisor dies.
type Scratch struct {
	Path rawtext.String `json:"path"`
}

// Confine gives nsinit its restrictions, before any Start. They are applied with the first
// command, whose streams they must allow. The answer is Ready or Failed.
type Confine struct {
	Landlock landlock.Ruleset `json:"landlock,omitzero"`
	// Pids is the limit on processes, or 0. ByRlimit has nsinit enforce it.
	Pids     int64           `json:"pids,omitempty"`
	ByRlimit bool            `json:"by_rlimit,omitempty"`
	Seccomp  seccomp.Program `json:"seccomp"`
	// DefaultPids caps the commands' RLIMIT_NPROC, and OOMScore is their oom_score_adj. Zero leaves either as it is.
	DefaultPids uint64 `json:"default_pids,omitempty"`
	OOMScore    int    `json:"oom_score,omitempty"`
	// Listening is a filter with a listener, to try in Seccomp's place. A Listening message says how that went.
	Listening seccomp.Program `json:"listening,omitempty"`
}

// Listening has the listener of such a filter as its file, or else says why not.
type Listening struct {
	Error string `json:"error,omitempty"`
}

// ConfineReaper is Confine for the reaper. Its file is a Landlock Draft, to which the supervisor may add
// rules until the first Start. Without that file, commands run unconfined.
type ConfineReaper struct {
	HandledFS landlock.FS     `json:"handled_fs"`
	Seccomp   seccomp.Program `json:"seccomp"`
	Listening seccomp.Program `json:"listening,omitempty"`
	// ActAsOwner lets root keep the capabilities that it needs to work in another user's files.
	ActAsOwner bool `json:"act_as_owner"`
	// OOMScore is the commands' oom_score_adj, unless it is 0.
	OOMScore int `json:"oom_score,omitempty"`
	// Limits bind the commands, and not the reaper.
	Limits Limits `json:"limits,omitzero"`
	Caller Caller `json:"caller,omitzero"`
}

// CommandID tells the commands of one sandbox apart. The supervisor picks it.
type CommandID int

// Start asks nsinit for a command. Its files are the standard streams that are no terminal,
// followed by those of Inherited. The answer is Ready or Failed.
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
	// Inherited holds the descriptor numbers for the files that follow the streams, in rising order.
	Inherited []int `json:"inherited,omitempty"`
	// Filter applies to the command alone, from its exec on.
	Filter seccomp.Program `json:"filter,omitempty"`
	// Only says that this is the sandbox's only command: every process is its own,
	// and nsinit ends once none is left.
	Only bool `json:"only,omitempty"`
}

// Scope says which processes a signal goes to.
type Scope int

const (
	// ScopeCommand is the command's own process.
	ScopeCommand Scope = iota
	// ScopeGroup is its process group.
	ScopeGroup
	// ScopeTree is the command and all that it started. A Drained event follows once none is left.
	ScopeTree
	// ScopeSandbox is ScopeTree for every command at once.
	ScopeSandbox
)

// Signal asks nsinit to send a signal. It has no answer.
type Signal struct {
	ID     CommandID      `json:"id"`
	Signal syscall.Signal `json:"signal"`
	Scope  Scope          `json:"scope"`
}

// Event reports that a command has stopped or ended, or that its last process has.
type Event struct {
	ID CommandID `json:"id"`
	// Status is what wait4 gave for a command that stopped or ended.
	Status uint32 `json:"status"`
	// Empty says that no process is left in the sandbox.
	Empty bool `json:"empty,omitempty"`
	// Drained, in place of Status, says that nothing that the command started is left.
	Drained bool `json:"drained,omitempty"`
}

// Cause is the part of a Failure that its receiver acts on.
type Cause int

const (
	// CauseOther is a failure that can only be reported.
	CauseOther Cause = iota
	// CauseNamespaces means that the host refuses namespaces, or mounts in them.
	CauseNamespaces
	// CauseNotFound means that the command's program, or its interpreter, does not exist.
	CauseNotFound
	// CauseNotExecutable means that the program exists, and cannot be executed.
	CauseNotExecutable
	// CauseProc means that the host refuses a new /proc, as Linux does where parts of the old one are masked.
	CauseProc
	// CauseSys is CauseProc for /sys.
	CauseSys
	// CauseIDMap means that the host refuses an idmapped mount, which root needs in another user's files.
	CauseIDMap
	// CauseTerminal means that no pseudo-terminal can be opened.
	CauseTerminal
	// CauseDir means that the working directory cannot be entered.
	CauseDir
	// CauseNoResources means that a limit on processes or memory leaves no room for the command.
	CauseNoResources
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

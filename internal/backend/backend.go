// Package backend is what every way of confining a Plan has in common: one
// interface, and one table of what each can enforce.
package backend

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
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
	// Guard checks the guards, and puts a Tightening in force. A sandbox that is to
	// have several commands needs one call before the first.
	Guard(*plan.Plan, plan.Tightening) (Checked, error)
	// SignalAll reaches every process. The channel yields once none is left.
	SignalAll(syscall.Signal) (drained <-chan Event)
	// OnListener, before any Start, says who takes the seccomp listener of a Plan with
	// Denials, or the reason for having none. take must not block.
	OnListener(take func(*os.File, error))
	// Rest gives back memory, in a sandbox for many commands that has none just now.
	Rest()
	// Empty reports whether no process was left when the last command ended.
	Empty() bool
	// Lost is closed once the sandbox can run no more commands.
	Lost() <-chan struct{}
	// RestoreOnDeath has a terminal get its modes back if this process is killed.
	RestoreOnDeath(terminal *os.File, modes []byte)
	// Close ends every process in the sandbox, and returns once they are gone.
	Close() Ending
}

// Built says how a sandbox turned out.
type Built struct {
	// LandlockABI is the version that confines the commands, or zero.
	LandlockABI landlock.ABI
	// Environ returns a command's environment, from the Plan that is its own.
	Environ func(*plan.Plan) []string
	// Gaps are those that only building the sandbox could show.
	Gaps []Gap
	// Access says what a command can really do at a path, which the rule may not.
	Access func(p *plan.Plan, path string) plan.Access
	// Loopback is nil if the sandbox can use none. If it is the host's, SharesLoopback is
	// set, and no port needs a relay.
	Loopback       Loopback
	SharesLoopback bool
	// Unguarded lists the guarded paths that a command can change all the same.
	Unguarded func(*plan.Plan) []string
	Notices   []string
}

// Checked is what a sandbox has to say between two commands.
type Checked struct {
	Notices []string
	// Gaps are the restrictions that it could not take on.
	Gaps []Gap
	// OOMKills counts all the processes that the limit on memory has killed.
	OOMKills uint64
}

// Loopback is a sandbox's own network, as the host can use it.
type Loopback interface {
	Listen(netip.AddrPort) (net.Listener, error)
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
}

// SkippedCaches returns the gaps among default caches that are not overlaid:
// those that no variable moves.
func SkippedCaches(p *plan.Plan, skipped []string) (gaps []Gap) {
	for _, path := range skipped {
		if rule := p.Rules.At(path); len(rule.Redirects) == 0 && !p.Rules.InWritable(path) {
			gaps = append(gaps, Gap{Title: "writable caches", Path: path, Reason: rule.Reason, Why: "it cannot be overlaid, and is read-only"})
		}
	}
	return gaps
}

// ErrTooLittleMemory is the end of a sandbox before its command's start.
var ErrTooLittleMemory = errors.New("the limit on memory is too low to start a command; raise --memory")

// NeedsLinux is the error of a Linux backend that this build lacks.
func NeedsLinux(name plan.Backend) error {
	if runtime.GOOS == "linux" {
		return fmt.Errorf("this cordon was built without cgo, which the %s backend needs; install gcc and run `make build`", name)
	}
	return fmt.Errorf("the %s backend needs Linux", name)
}

// NeedsSystem is the error of a backend on another system than its own.
func NeedsSystem(name plan.Backend, system string) error {
	return fmt.Errorf("the %s backend needs %s; here, --print-spec shows what it would be given", name, system)
}

// Unavailable is a host's refusal of what a backend is built on. No command has
// started, so another backend may be tried.
type Unavailable struct {
	// Refused names what the host refuses, and Remedy says what to change.
	Refused, Remedy string
	Err             error
}

func (u *Unavailable) Error() string {
	return fmt.Sprintf("this host refuses %s (%v); %s", u.Refused, u.Err, u.Remedy)
}

// An Ending is what a sandbox has to say once it is over.
type Ending struct {
	// OOMKills counts the processes that the limit on memory killed.
	OOMKills uint64
	Notices  []string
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
	Terminal *terminal.Settings
	// Inherited files keep their numbers, which rise. Filter binds it from its exec on.
	// Both are for the only command of a sandbox that was made from a spec.
	Inherited []*os.File
	Filter    seccomp.Program
	// Last says that this is the only command, so that the sandbox may end with it.
	Last bool
}

// PassedStreams returns the streams that the command is given as they are. The
// user's own terminal never gets in.
func (c Command) PassedStreams() (files []*os.File) {
	for i, stream := range c.Streams {
		if c.Terminal == nil || !c.Terminal.Streams[i] {
			files = append(files, stream)
		}
	}
	return files
}

// A Process is a command that has started.
type Process interface {
	// Signal does nothing if there is nobody left to reach.
	Signal(syscall.Signal, private.Reach)
	// Terminal is the master of its pseudo-terminal, or nil. The caller closes it.
	Terminal() *os.File
	// Foreground continues a command that stopped because it wanted the keyboard.
	Foreground()
	// Events is closed after Drained or Release, or else when the sandbox is lost.
	Events() <-chan Event
	// Mark is the soft RLIMIT_LOCKS of all its processes, or zero for an only command.
	Mark() uint64
	// Release leaves to the sandbox whatever is left of it.
	Release()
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
	// A command that is not the only one has it only after a signal to all of that.
	Drained
)

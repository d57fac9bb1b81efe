package backend

import (
	"context"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Shareable is a Sandbox that can run many commands. Its processes are SharedProcesses.
type Shareable interface {
	// Tighten checks the guards, and adds the restrictions in t. p is the Plan with t in it.
	// It must be called once before the first command.
	Tighten(p *plan.Plan, t plan.Tightening) (Status, error)
	// Status returns what has happened since the last Status or Tighten.
	Status() (Status, error)
	// SignalAll signals every process. The channel yields once none is left.
	SignalAll(syscall.Signal) (drained <-chan Event)
	// Empty reports whether no process was left when the last command ended.
	Empty() bool
	// ReleaseMemory gives back what an idle sandbox does not need.
	ReleaseMemory()
	// Done is closed once the sandbox can run no more commands.
	Done() <-chan struct{}
}

// A SharedProcess is a Process of a Shareable sandbox.
type SharedProcess interface {
	// Mark tells this command's processes from the others'. It is their soft RLIMIT_LOCKS.
	Mark() uint64
	// Release closes Events, and leaves any remaining processes to the sandbox.
	Release()
}

// A Notifier is a Sandbox that can have a seccomp listener.
type Notifier interface {
	// Traps says which calls the listener gets. If none, there is no listener.
	Traps() seccomp.Traps
	// Handlers returns the backend's own, for the trapped calls that it performs.
	Handlers() []notify.Handler
	// OnListener must be called before Start. take is given the listener, or the reason
	// that there is none, and must not block.
	OnListener(take func(*os.File, error))
	// Access says what a command can really do at a path, which may differ from p's rule.
	Access(p *plan.Plan, path string) plan.Access
}

// A Mounter is a Sandbox whose guards are mounts.
type Mounter interface {
	// Show mounts a file of the host's on a guarded path, read-only. Hide takes that back.
	Show(path, file string) error
	Hide(path, file string) error
	// Forget stops guarding paths that are gone.
	Forget(paths []string) error
}

// A Granter is a Sandbox that can be given more paths while it runs.
type Granter interface {
	// CheckGrant says why a sandbox that has p cannot take g.
	CheckGrant(p *plan.Plan, g plan.Grant) error
	// Grant opens g's path, and its restrictions hold from the first moment. p is the Plan with g in it.
	Grant(p *plan.Plan, g plan.Grant) error
}

// Networked is a Sandbox on whose loopback the host can listen and connect.
type Networked interface {
	// Loopback returns nil if this sandbox has none after all.
	Loopback() Loopback
}

// Loopback is a sandbox's loopback interface, as the host can use it.
type Loopback interface {
	Listen(netip.AddrPort) (net.Listener, error)
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
	// IsHosts reports whether it is the host's own, so that no port needs relaying.
	IsHosts() bool
}

// A PortTable is a Loopback that is no network namespace, and whose ports /proc therefore does not show.
type PortTable interface {
	// Listens reports whether a TCP connection to an address would be accepted.
	Listens(netip.AddrPort) bool
}

// A Network is a Loopback on which the host can stand in for any address, so that names can be served.
type Network interface {
	Loopback
	ListenPacket(netip.AddrPort) (net.PacketConn, error)
}

// A TerminalRestorer is a Sandbox with a process that outlives a killed supervisor.
type TerminalRestorer interface {
	// RestoreOnDeath has the user's terminal get these modes back if the supervisor is killed.
	RestoreOnDeath(tty *os.File, modes []byte)
}

// A TerminalProcess is a Process that can have a pseudo-terminal of its own.
type TerminalProcess interface {
	// Terminal returns the pseudo-terminal's master, or nil if none was asked for. The caller closes it.
	Terminal() *os.File
	// Foreground gives the terminal to a command that started in the background, and continues it.
	Foreground()
}

// An EndMarker is a Sandbox with a process that outlives a killed supervisor.
type EndMarker interface {
	// MarkEndOnDeath has that process write to marker, and close it, once the sandbox's last process is gone.
	MarkEndOnDeath(marker *os.File)
}

// HostLoopback is the Loopback of a sandbox that is on the host's network.
type HostLoopback struct{}

// IsHosts implements Loopback.
func (HostLoopback) IsHosts() bool { return true }

// Listen implements Loopback.
func (HostLoopback) Listen(at netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", at.String())
}

// Dial implements Loopback.
func (HostLoopback) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

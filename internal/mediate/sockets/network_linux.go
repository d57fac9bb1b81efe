package sockets

import (
	"crypto/rand"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// A Sandbox is what a Network must know of its owner.
type Sandbox struct {
	// LandlockABI is that of the commands' domain, which must handle all of TCP that it can.
	LandlockABI landlock.ABI
	// IsWritable reports whether a command can write at a real path. Only the listener's goroutine calls it.
	IsWritable func(path string) bool
	// IsAllowedSocket reports whether a real path is a Unix socket of the host's that a command may use.
	IsAllowedSocket func(path string) bool
}

// Traps returns what a Network needs trapped, given what Landlock can refuse by itself.
func Traps(abi landlock.ABI) seccomp.SocketTraps {
	return seccomp.SocketTraps{Loopback: true, Netlink: abi < landlock.ABITCP}
}

// A Network is the sockets of one sandbox.
type Network struct {
	sandbox Sandbox
	// seal ends each datagram that the supervisor sends.
	seal [sealSize]byte
	// hostAddresses are those of the host's interfaces, which a command may take for its own.
	hostAddresses func() []netip.Addr

	mu       sync.Mutex
	isClosed bool
	// held has the sockets of which the supervisor keeps a copy.
	held map[inode]*socket
	// bound has those with an address, by their port.
	bound map[port][]*socket
	// standIns are the addresses at which the supervisor serves in the place of a host.
	standIns map[netip.Addr]bool
	// sourcePorts are those of recent connections, the oldest first.
	sourcePorts []uint16
	names       connectionNames
	// unixListeners are the Unix sockets on which the sandbox may have listened, each with its socket.path.
	unixListeners map[inode]string
	// sweeper is set while a sweep is due. sweepAt is the number of records that calls for one at once.
	sweeper *time.Timer
	sweepAt int
}

// New returns a Network with no socket in it.
func New(sandbox Sandbox) *Network {
	n := &Network{
		sandbox: sandbox, hostAddresses: sync.OnceValue(interfaceAddresses),
		held: map[inode]*socket{}, bound: map[port][]*socket{}, unixListeners: map[inode]string{},
		names: connectionNames{byInode: map[inode]ends{}}, sweepAt: minSweepAt,
	}
	_, _ = rand.Read(n.seal[:]) // It never fails.
	return n
}

// Close drops the supervisor's copies.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isClosed = true
	for _, s := range n.held {
		n.release(s)
	}
}

// A request is a call whose first argument is a descriptor.
type request struct {
	notify.Call
	descriptor descriptor
	// inode is zero unless that is a socket, and socket is nil unless that is held.
	inode  inode
	socket *socket
}

// Handlers returns those for the calls of Traps.
func (n *Network) Handlers() []notify.Handler {
	on := func(handle func(request) notify.Answer, calls ...string) notify.Handler {
		return notify.Handler{Calls: calls, Handle: func(call notify.Call) notify.Answer {
			r := request{Call: call, descriptor: descriptor{thread: call.PID, number: int(int32(call.Args[0]))}}
			r.inode, _ = r.descriptor.inode() // A process that cannot be read has no socket that is known here.
			n.mu.Lock()
			defer n.mu.Unlock()
			if r.socket = n.held[r.inode]; r.socket != nil {
				r.socket.holder, r.socket.missingSince = r.descriptor, time.Time{}
			}
			return handle(r)
		}}
	}
	return []notify.Handler{
		{Calls: []string{"socket"}, Handle: n.onSocket},
		// The decoys end with the supervisor. From then on this trap fails, so a stray accepts nobody of the host's.
		{Calls: []string{"accept", "accept4"}, Handle: func(notify.Call) notify.Answer { return notify.Continue() }},
		on(n.onBind, "bind"),
		on(n.onListen, "listen"),
		on(n.onConnect, "connect"),
		on(n.onName, "getsockname", "getpeername"),
		on(n.onSend, "write", "writev", "sendto", "sendmsg", "sendmmsg"),
		on(n.onDuplicate, "dup", "dup2", "dup3", "fcntl"),
		on(n.onOption, "setsockopt"),
	}
}

func (n *Network) onSocket(call notify.Call) notify.Answer {
	family, flags, protocol := int(int32(call.Args[0])), int(int32(call.Args[1])), int(int32(call.Args[2]))
	closeOnExec := flags&unix.SOCK_CLOEXEC != 0
	if family == unix.AF_NETLINK {
		return routingSocket(flags, closeOnExec)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.makeRoom(); err != nil {
		return notify.Result(err)
	}
	s, err := n.open(family, flags, protocol)
	if err != nil {
		return notify.Result(err)
	}
	n.scheduleSweep()
	if s.kind == udp {
		if number, ok := placeDatagramSocket(call, s.fd, closeOnExec); ok {
			return notify.Return(int64(number))
		}
	}
	fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return notify.Result(err)
	}
	return notify.ReturnDescriptor(fd, closeOnExec)
}

// routingSocket makes a netlink socket that is bound already, so that the command's bind has nothing to do.
func routingSocket(flags int, closeOnExec bool) notify.Answer {
	fd, err := unix.Socket(unix.AF_NETLINK, flags|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return notify.Result(err)
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		unix.Close(fd)
		return notify.Result(err)
	}
	return notify.ReturnDescriptor(fd, closeOnExec)
}

func (n *Network) onBind(r request) notify.Answer {
	if r.socket != nil && r.socket.kind != local {
		at, err := r.socket.readAddress(r.Call, r.Args[1], r.Args[2])
		if err == nil {
			err = n.bind(r.socket, n.withServerPort(r.socket, at))
		}
		return notify.Result(err)
	}
	n.releaseAbstractNames()
	switch {
	case n.sandbox.LandlockABI >= landlock.ABITCP:
		// Landlock judges a path, and refuses TCP. A UDP socket is bound from its start.
		return notify.Continue()
	case r.socket != nil:
		return notify.Result(n.bindLocal(r.Call, r.socket))
	default:
		return r.answerForOther(unix.EINVAL)
	}
}

// onListen never continues: Landlock does not see that call, which would give a TCP socket a port with no decoy.
func (n *Network) onListen(r request) notify.Answer {
	switch _, hasListened := n.unixListeners[r.inode]; {
	case hasListened:
		return notify.Return(0)
	case r.socket == nil:
		return r.answerForOther(unix.EINVAL)
	case r.socket.kind == local:
		return notify.Result(n.listenLocal(r.socket, int(int32(r.Args[1]))))
	default:
		return notify.Result(n.listen(r.socket))
	}
}

func (n *Network) onConnect(r request) notify.Answer {
	s := r.socket
	switch {
	case s == nil && n.sandbox.LandlockABI >= landlock.ABIUnixPaths && !r.descriptor.isStream():
		// This is for Unix datagrams. Landlock judges any Unix socket, and refuses TCP.
		// A UDP socket could send nothing.
		return notify.Continue()
	case s == nil:
		return r.answerForOther(unix.EISCONN)
	case s.kind == local:
		return n.connectLocal(r)
	}
	to, err := s.readAddress(r.Call, r.Args[1], r.Args[2])
	if err != nil {
		return notify.Result(err)
	}
	if s.kind == udp {
		return notify.Result(n.connectDatagram(s, to))
	}
	isBlocking := s.isBlocking()
	wait, err := n.connect(s, to)
	switch {
	case err != nil, wait == nil && isBlocking:
		return notify.Result(err)
	case isBlocking:
		return notify.Later(func() notify.Answer { return notify.Result(wait()) })
	case wait != nil:
		go wait() //nolint:errcheck // The command learns the outcome from its socket.
	}
	return notify.Result(unix.EINPROGRESS)
}

// answerForOther ends a call on a descriptor that is not held. A stream socket of that kind is connected.
func (r request) answerForOther(ifStream unix.Errno) notify.Answer {
	switch _, err := r.descriptor.inode(); {
	case err != nil:
		return notify.Result(err)
	case r.descriptor.protocol() == "NETLINK":
		return notify.Return(0) // It is bound, and talks to the kernel.
	case r.descriptor.isStream():
		return notify.Result(ifStream)
	default:
		return notify.Result(unix.EACCES)
	}
}

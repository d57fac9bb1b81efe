package sockets

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

type kind int

const (
	tcp kind = iota
	udp
	// local is a Unix socket.
	local
)

// An inode identifies a socket.
type inode uint64

// A socket is one of which the supervisor holds a copy. It drops that once the socket is connected
// by TCP, or no command has it any more.
type socket struct {
	// fd is -1 once the socket is released.
	fd    int
	inode inode
	kind  kind
	// style is the type that socket(2) was given.
	style  int
	isIPv6 bool

	// address is the one that the sandbox sees. It is valid once the socket is bound.
	address netip.AddrPort
	// realPort is the host's port that the socket is bound to.
	realPort uint16
	options  bindOptions

	// holder is where a command was last seen to have the socket.
	holder descriptor
	// missingSince is when a search first found it nowhere.
	missingSince time.Time
	// isSupervisors says that the supervisor uses the socket itself.
	isSupervisors bool

	isListening, isConnecting bool
	// decoy shares a TCP listener's real port, and gets the requests that are not admitted.
	decoy int
	// admitted are the real addresses from which a listener is about to get a connection.
	admitted []netip.AddrPort

	// peer is where a UDP socket is connected to.
	peer netip.AddrPort
	// sparePort is the source of its datagrams while the host uses the port that it claims.
	sparePort uint16
	// relays serve the descriptors that stand in for it.
	relays []*os.File

	// abstractName is that of a Unix socket which listens on one.
	abstractName string
	// path is the one that a command gave, where the supervisor has bound the socket by another.
	path string
}

// open makes a socket that can reach nothing yet, and that nothing can reach.
func (n *Network) open(family, flags, protocol int) (*socket, error) {
	style := flags &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)
	s := &socket{style: style, isIPv6: family == unix.AF_INET6}
	switch {
	case n.isClosed:
		return nil, unix.ENETDOWN
	case family == unix.AF_UNIX:
		s.kind = local
	case style == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP):
		s.kind = tcp
	case style == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP):
		s.kind = udp
	case style == unix.SOCK_RAW:
		return nil, unix.EPERM
	default:
		return nil, unix.EPROTONOSUPPORT
	}
	var err error
	if s.fd, err = unix.Socket(family, flags|unix.SOCK_CLOEXEC, protocol); err != nil {
		return nil, err
	}
	var info unix.Stat_t
	if err = unix.Fstat(s.fd, &info); err == nil {
		err = n.confine(s)
	}
	if err != nil {
		unix.Close(s.fd)
		return nil, err
	}
	s.inode = inode(info.Ino)
	n.held[s.inode] = s
	return s, nil
}

func (n *Network) confine(s *socket) error {
	if s.kind == local {
		return nil
	}
	// Only CAP_NET_RAW can undo this.
	if err := unix.BindToDevice(s.fd, "lo"); err != nil || s.kind == tcp {
		return err
	}
	// The kernel reports that the socket is not connected, but shuts it down for good.
	if err := unix.Shutdown(s.fd, unix.SHUT_WR); err != nil && !errors.Is(err, unix.ENOTCONN) {
		return err
	}
	if s.isIPv6 {
		s.options.isIPv6Only = s.isSet(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
		if err := unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0); err != nil {
			return err
		}
	}
	if err := attach(s.fd, unix.SO_ATTACH_FILTER, requireSeal(n.seal)); err != nil {
		return err
	}
	return n.bindReal(s, s.wildcard())
}

// release drops the supervisor's copy, and frees the socket's address.
func (n *Network) release(s *socket) {
	if s.fd < 0 {
		return
	}
	delete(n.held, s.inode)
	key := port{s.kind, s.address.Port()}
	n.bound[key] = slices.DeleteFunc(n.bound[key], func(other *socket) bool { return other == s })
	if len(n.bound[key]) == 0 {
		delete(n.bound, key)
	}
	for _, relay := range s.relays {
		relay.Close()
	}
	if s.isListening {
		// Should a command have it after all, it must not outlive its decoy.
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // It may have stopped already.
		unix.Close(s.decoy)
	}
	unix.Close(s.fd)
	s.fd = -1
}

func (s *socket) isSet(level, option int) bool {
	value, err := unix.GetsockoptInt(s.fd, level, option)
	return err == nil && value != 0
}

func (s *socket) isBlocking() bool {
	flags, _ := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0) // It cannot fail on an open descriptor.
	return flags&unix.O_NONBLOCK == 0
}

// connectAtOnce is connect(2), but does not wait. The command shares the flag that decides that.
func (s *socket) connectAtOnce(to unix.Sockaddr) error {
	if s.isBlocking() {
		if err := unix.SetNonblock(s.fd, true); err != nil {
			return err
		}
		defer unix.SetNonblock(s.fd, false) //nolint:errcheck // It has just worked.
	}
	return unix.Connect(s.fd, to)
}

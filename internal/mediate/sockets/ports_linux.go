package sockets

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// maxTries bounds the search for a free port.
const maxTries = 100

// A port is one of the sandbox's.
type port struct {
	kind   kind
	number uint16
}

// bindOptions are the socket options that decide who shares a port, as they were at the bind.
type bindOptions struct{ isIPv6Only, reusesAddress, reusesPort bool }

// bind gives a socket an address in the sandbox. Port 0 asks for any.
func (n *Network) bind(s *socket, at netip.AddrPort) error {
	switch {
	case !at.IsValid():
		return unix.EAFNOSUPPORT
	case s.address.IsValid(), s.isConnecting:
		return unix.EINVAL
	case !at.Addr().IsUnspecified() && !n.isLocal(at.Addr()):
		return unix.EADDRNOTAVAIL
	}
	s.options.reusesAddress = s.isSet(unix.SOL_SOCKET, unix.SO_REUSEADDR)
	if s.kind == tcp {
		s.options.isIPv6Only = s.isIPv6 && s.isSet(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
	}
	if n.isTaken(s, at) {
		return unix.EADDRINUSE
	}
	number, err := n.claimPort(s, at)
	if err != nil {
		return err
	}
	s.address = netip.AddrPortFrom(at.Addr(), number)
	n.bound[port{s.kind, number}] = append(n.bound[port{s.kind, number}], s)
	return nil
}

// withServerPort chooses for a TCP socket that asks for any port. The number is not that of its real port,
// so that the host can still publish it, as for the callback of a login.
func (n *Network) withServerPort(s *socket, at netip.AddrPort) netip.AddrPort {
	if s.kind != tcp || !at.IsValid() || at.Port() != 0 {
		return at
	}
	number, _ := n.freePort(tcp, realAddr(at.Addr())) // With an error it is 0, and bind reports the cause.
	return netip.AddrPortFrom(at.Addr(), number)
}

// claimPort does the host's part of a bind, and returns the number that the sandbox sees.
func (n *Network) claimPort(s *socket, at netip.AddrPort) (number uint16, err error) {
	if s.kind == tcp {
		if err := n.bindReal(s, realAddr(at.Addr())); err != nil || at.Port() != 0 {
			return at.Port(), err
		}
		return s.realPort, nil
	}
	// A host may lack ::1, and then its programs expect to hear so.
	if number, err = n.freePort(udp, realAddr(at.Addr())); err != nil {
		return 0, err
	}
	if at.Port() != 0 {
		number = at.Port()
	}
	// With this, a program of the host's could share the real port.
	return number, unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 0)
}

// bindReal binds a socket to a free port of the host's. It names the port, since the kernel would take back
// one of its own choice at a shutdown, for anybody to listen on.
func (n *Network) bindReal(s *socket, addr netip.Addr) (err error) {
	for range maxTries {
		var number uint16
		if number, err = n.freePort(s.kind, addr); err != nil {
			return err
		}
		if err = unix.Bind(s.fd, sockaddr(netip.AddrPortFrom(addr, number), s.isIPv6)); err == nil {
			s.realPort = number
		}
		if !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return err
}

// freePort returns a number that neither the host nor the sandbox uses.
func (n *Network) freePort(of kind, addr netip.Addr) (uint16, error) {
	style := map[kind]int{tcp: unix.SOCK_STREAM, udp: unix.SOCK_DGRAM}[of]
	for range maxTries {
		fd, err := openBound(style, netip.AddrPortFrom(addr, 0))
		if err != nil {
			return 0, err
		}
		at, err := realAddress(fd)
		unix.Close(fd)
		if err != nil || len(n.bound[port{of, at.Port()}]) == 0 {
			return at.Port(), err
		}
	}
	return 0, unix.EADDRINUSE
}

// openBound makes a socket for the supervisor's brief use. It sets the given options of SOL_SOCKET.
func openBound(style int, at netip.AddrPort, options ...int) (int, error) {
	fd, err := unix.Socket(familyOf(at.Addr()), style|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	for _, option := range options {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, option, 1))
	}
	if err = errors.Join(err, unix.Bind(fd, sockaddr(at, at.Addr().Is6()))); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// isTaken reports whether another socket keeps s from having an address, by the kernel's own rules.
func (n *Network) isTaken(s *socket, at netip.AddrPort) bool {
	mine := *s
	mine.address = at
	return slices.ContainsFunc(slices.Clone(n.bound[port{s.kind, at.Port()}]), func(other *socket) bool {
		isShared := s.options.reusesPort && other.options.reusesPort ||
			s.options.reusesAddress && other.options.reusesAddress && !other.accepts()
		overlaps := mine.covers(other.address.Addr()) || other.covers(at.Addr())
		return other != s && overlaps && !isShared && n.isOpen(other)
	})
}

// covers reports whether what is sent to an address can reach a bound socket.
func (s *socket) covers(addr netip.Addr) bool {
	switch own := s.address.Addr(); {
	case !own.IsUnspecified():
		return own == addr
	case own.Is4():
		return addr.Is4()
	default:
		return addr.Is6() || !s.options.isIPv6Only
	}
}

// accepts reports whether s listens. A command can end that by a shutdown, which is not trapped.
func (s *socket) accepts() bool { return s.isListening && s.isSet(unix.SOL_SOCKET, unix.SO_ACCEPTCONN) }

// receiver returns the socket that gets what is sent to an address, or nil. One that names the address
// comes before a wildcard, and equals share the work.
func (n *Network) receiver(of kind, to netip.AddrPort, isWilling func(*socket) bool) *socket {
	var exact, wild []*socket
	for _, s := range n.bound[port{of, to.Port()}] {
		switch {
		case !s.covers(to.Addr()) || !isWilling(s) || !n.isOpen(s):
		case s.address.Addr() == to.Addr():
			exact = append(exact, s)
		default:
			wild = append(wild, s)
		}
	}
	for _, found := range [][]*socket{exact, wild} {
		if len(found) > 0 {
			return found[rand.IntN(len(found))]
		}
	}
	return nil
}

// onOption only notes SO_REUSEPORT, since the real one ties a listener to its decoy. It also notes IPV6_V6ONLY
// for a UDP socket, which the kernel would refuse since that is bound already.
func (n *Network) onOption(r request) notify.Answer {
	s, isReusePort := r.socket, int32(r.Args[1]) == unix.SOL_SOCKET
	if !isReusePort && (s == nil || s.kind != udp || !s.isIPv6 || s.address.IsValid()) {
		return notify.Continue() // The kernel takes it only before a bind.
	}
	value, err := read(r.Call, r.Args[3], 4)
	switch {
	case err != nil:
		return notify.Result(err)
	case s == nil:
	case isReusePort:
		s.options.reusesPort = [4]byte(value) != [4]byte{}
	default:
		s.options.isIPv6Only = [4]byte(value) != [4]byte{}
	}
	return notify.Return(0)
}

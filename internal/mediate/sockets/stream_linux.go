package sockets

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxAdmitted bounds the handshakes that one listener has under way, and so the size of its program.
	maxAdmitted = 32
	// handshakeLimit is how long a connection waits for room in a listener's queue.
	handshakeLimit = 10 * time.Second
	// maxSourcePorts bounds the host's ports that closed connections keep from it, for a minute each.
	maxSourcePorts = 1024
)

func (n *Network) listen(s *socket) error {
	if s.kind != tcp {
		return unix.EOPNOTSUPP
	}
	if s.isConnecting {
		return unix.EINVAL
	}
	if !s.address.IsValid() {
		if err := n.bind(s, netip.AddrPortFrom(s.wildcard(), 0)); err != nil {
			return err
		}
	}
	if n.isTaken(s, s.address) {
		return unix.EADDRINUSE
	}
	if !s.isListening {
		if err := s.addDecoy(); err != nil {
			return err
		}
		s.isListening = true
	}
	// With a long queue, a handshake ends within its connect, and a source is admitted only for that moment.
	return unix.Listen(s.fd, unix.SOMAXCONN)
}

// addDecoy puts a listener that serves nobody on a socket's real port. Linux lets a program choose
// among the listeners of one port and user, if they agree in their address, device and family.
func (s *socket) addDecoy() error {
	at, err := realAddress(s.fd)
	if err != nil {
		return err
	}
	fd, err := unix.Socket(familyOf(s.wildcard()), unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// These make it ignore an ordinary request, which would otherwise seem to succeed.
	const maxHops = 255
	err = unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MINTTL, maxHops)
	if s.isIPv6 {
		isIPv6Only, readErr := unix.GetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
		err = errors.Join(err, readErr,
			unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MINHOPCOUNT, maxHops),
			unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, isIPv6Only))
	}
	err = errors.Join(err,
		unix.BindToDevice(fd, "lo"),
		unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
		unix.Bind(fd, sockaddr(at, s.isIPv6)))
	if err == nil {
		err = errors.Join(unix.Listen(fd, 0), attach(fd, unix.SO_ATTACH_REUSEPORT_CBPF, admitOnly(nil)))
	}
	if err != nil {
		unix.Close(fd)
		return err
	}
	s.decoy = fd
	return nil
}

// admit has a listener get the requests from its admitted sources, and no others.
func (s *socket) admit() error {
	return attach(s.decoy, unix.SO_ATTACH_REUSEPORT_CBPF, admitOnly(s.admitted))
}

// connect joins s to one of the sandbox's listeners, and releases it. If the handshake is still under way,
// the caller must call wait, without the lock.
func (n *Network) connect(s *socket, to netip.AddrPort) (wait func() error, err error) {
	switch {
	case s.isConnecting:
		return nil, unix.EALREADY
	case s.isListening:
		return nil, unix.EISCONN
	}
	if to, err = n.route(to); err != nil {
		return nil, err
	}
	listener := n.receiver(tcp, to, (*socket).accepts)
	switch {
	case listener == nil:
		return nil, unix.ECONNREFUSED
	case len(listener.admitted) >= maxAdmitted:
		return nil, unix.EAGAIN
	}
	target := netip.AddrPortFrom(realAddr(to.Addr()), listener.realPort)
	source, err := n.bindSource(s, target)
	if err != nil {
		return nil, err
	}
	listener.admitted = append(listener.admitted, source)
	// A connect that is put off until the first write would come too late.
	_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, 0)
	if err = listener.admit(); err == nil {
		err = s.connectAtOnce(sockaddr(target, s.isIPv6))
	}
	if err != nil && !errors.Is(err, unix.EINPROGRESS) {
		n.dismiss(listener, source)
		return nil, err
	}
	n.names.add(s, listener, connection{source: source, target: target, to: to})
	s.isConnecting = true
	finish := func(isOverdue bool) (isDone bool, err error) {
		if isDone, err = s.handshake(listener.fd < 0 || isOverdue); isDone {
			n.dismiss(listener, source)
			n.release(s)
		}
		return isDone, err
	}
	if isDone, err := finish(false); isDone {
		return nil, err
	}
	return func() error { return n.await(finish) }, nil
}

// await calls finish under the lock until it is done.
func (n *Network) await(finish func(isOverdue bool) (isDone bool, err error)) error {
	began := time.Now()
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		time.Sleep(pause)
		n.mu.Lock()
		isDone, err := finish(time.Since(began) > handshakeLimit)
		n.mu.Unlock()
		if isDone {
			return err
		}
	}
}

// handshake reports how a connect has ended. One that is given up stops asking for the listener's port.
func (s *socket) handshake(isGivenUp bool) (isDone bool, err error) {
	if s.fd < 0 {
		return true, unix.ENETDOWN
	}
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	switch {
	case err != nil:
		return true, err
	case info.State == unix.BPF_TCP_CLOSE:
		return true, unix.ECONNREFUSED
	case info.State != unix.BPF_TCP_SYN_SENT:
		return true, nil
	case isGivenUp:
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // It cannot fail in this state.
		return true, unix.ETIMEDOUT
	default:
		return false, nil
	}
}

// dismiss closes a listener to a source. If that fails, the listener stops.
func (n *Network) dismiss(listener *socket, source netip.AddrPort) {
	listener.admitted = slices.DeleteFunc(listener.admitted, func(other netip.AddrPort) bool { return other == source })
	if listener.fd >= 0 && listener.admit() != nil {
		_ = unix.Shutdown(listener.fd, unix.SHUT_RDWR) // It may have stopped already.
	}
}

// bindSource returns the real address that s will connect from. The listener must admit it before
// the first packet, and no other user may be able to take it.
func (n *Network) bindSource(s *socket, target netip.AddrPort) (source netip.AddrPort, err error) {
	if err := unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 0); err != nil {
		return source, err
	}
	addr := loopbackOf(target.Addr())
	if source, err = realAddress(s.fd); err != nil {
		return source, err
	}
	if source.Port() != 0 {
		if source.Addr().IsUnspecified() {
			source = netip.AddrPortFrom(addr, source.Port())
		}
		return source, nil
	}
	// This lets the same user, and no other, bind the port again while its last connection lingers.
	if err := unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1); err != nil {
		return source, err
	}
	if err := unix.Bind(s.fd, sockaddr(n.reusableSource(addr, target), s.isIPv6)); err != nil {
		return source, err
	}
	source, err = realAddress(s.fd)
	n.sourcePorts = append(n.sourcePorts, source.Port())
	return source, err
}

// reusableSource returns the oldest source port, if there are many and that one can reach target. Else the port is 0.
func (n *Network) reusableSource(addr netip.Addr, target netip.AddrPort) netip.AddrPort {
	if len(n.sourcePorts) < maxSourcePorts {
		return netip.AddrPortFrom(addr, 0)
	}
	source := netip.AddrPortFrom(addr, n.sourcePorts[0])
	n.sourcePorts = n.sourcePorts[1:]
	// A socket cannot be bound twice, so another one tries first. The decoy ignores its request.
	probe, err := openBound(unix.SOCK_STREAM, source, unix.SO_REUSEPORT)
	if err == nil {
		err = unix.Connect(probe, sockaddr(target, addr.Is6()))
		unix.Close(probe)
	}
	if !errors.Is(err, unix.EINPROGRESS) {
		return netip.AddrPortFrom(addr, 0)
	}
	return source
}

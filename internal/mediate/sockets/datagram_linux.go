package sockets

import (
	"errors"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

const (
	// maxDatagram is IPv4's limit, less the seal.
	maxDatagram = 65507 - sealSize
	// maxRelays bounds the descriptors that stand in for one socket.
	maxRelays = 16
)

// placeDatagramSocket gives the target a copy of fd, under a number whose writes are trapped. Under any other,
// it can send only by sendto with an address.
func placeDatagramSocket(call notify.Call, fd int, closeOnExec bool) (number int, ok bool) {
	isFree := func(number int) bool {
		_, err := descriptor{thread: call.PID, number: number}.inode()
		return errors.Is(err, unix.EBADF)
	}
	// The kernel hands out the lowest number, so while this one is free, no other thread takes a higher one.
	if !isFree(seccomp.FirstDatagramDescriptor - 1) {
		return 0, false
	}
	for i := seccomp.DatagramDescriptors - 1; i >= 0; i-- {
		if number = seccomp.FirstDatagramDescriptor + i; isFree(number) {
			return number, call.ReplaceDescriptor(number, fd, closeOnExec) == nil
		}
	}
	return 0, false
}

// connectDatagram sets a socket's peer, or with an address that is not valid clears it.
func (n *Network) connectDatagram(s *socket, to netip.AddrPort) (err error) {
	if to.IsValid() {
		if to, err = n.routeDatagram(s, to); err != nil {
			return err
		}
	}
	s.peer = to
	return nil
}

// routeDatagram is route for a socket that is about to send. It binds one that has no address.
func (n *Network) routeDatagram(s *socket, to netip.AddrPort) (netip.AddrPort, error) {
	to, err := n.route(to)
	if err == nil && !s.address.IsValid() {
		err = n.bind(s, netip.AddrPortFrom(s.wildcard(), 0))
	}
	if err == nil && !s.covers(s.sourceFor(to).Addr()) {
		err = unix.ENETUNREACH
	}
	return to, err
}

// sourceFor returns the address that a bound socket's datagrams to a destination come from.
func (s *socket) sourceFor(to netip.AddrPort) netip.AddrPort {
	if own := s.address.Addr(); !own.IsUnspecified() && own.Is4() == to.Addr().Is4() {
		return s.address
	}
	return netip.AddrPortFrom(loopbackOf(to.Addr()), s.address.Port())
}

// send delivers one datagram. A destination that is not valid means the peer.
func (n *Network) send(s *socket, to netip.AddrPort, data []byte) (err error) {
	switch {
	case !to.IsValid() && !s.peer.IsValid():
		return unix.EDESTADDRREQ
	case !to.IsValid():
		to = s.peer
	}
	if to, err = n.routeDatagram(s, to); err != nil {
		return err
	}
	receiver := n.datagramReceiver(s, to)
	if receiver == nil {
		// The kernel would tell a connected socket at its next call. A resolver must not wait for an answer.
		if to == s.peer {
			return unix.ECONNREFUSED
		}
		return nil
	}
	for _, relay := range receiver.relays {
		writeAtOnce(relay, data)
	}
	fd, err := n.openSender(s, s.sourceFor(to))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	target := netip.AddrPortFrom(realAddr(to.Addr()), receiver.realPort)
	return unix.Sendto(fd, append(data, n.seal[:]...), 0, sockaddr(target, target.Addr().Is6()))
}

func (n *Network) datagramReceiver(sender *socket, to netip.AddrPort) *socket {
	hears := func(s *socket) bool {
		isPeer := s.peer.Port() == sender.address.Port() || s.peer.Port() == sender.sparePort
		return !s.peer.IsValid() || isPeer && sender.covers(s.peer.Addr())
	}
	if found := n.receiver(udp, to, hears); found != nil {
		return found
	}
	for _, s := range n.held {
		if s.kind == udp && s.sparePort == to.Port() && s.sparePort != 0 && hears(s) {
			return s
		}
	}
	return nil
}

// openSender makes the socket that sends one datagram for s. It has the port that s claims, since the receiver
// sees that and answers there. If the host uses that port, it has a spare one, which leads to s as well.
func (n *Network) openSender(s *socket, source netip.AddrPort) (fd int, err error) {
	addr := realAddr(source.Addr())
	if fd, err = openBound(unix.SOCK_DGRAM, netip.AddrPortFrom(addr, source.Port())); err == nil {
		return fd, nil
	}
	if s.sparePort != 0 {
		if fd, err = openBound(unix.SOCK_DGRAM, netip.AddrPortFrom(addr, s.sparePort)); err == nil {
			return fd, nil
		}
	}
	if s.sparePort, err = n.freePort(udp, addr); err != nil {
		return -1, err
	}
	return openBound(unix.SOCK_DGRAM, netip.AddrPortFrom(addr, s.sparePort))
}

// onDuplicate keeps a copy of a UDP socket able to send. Left to the kernel, the copy could only receive.
func (n *Network) onDuplicate(r request) notify.Answer {
	s := r.socket
	if s == nil || s.kind != udp {
		return notify.Continue()
	}
	if r.Name == "dup" || r.Name == "fcntl" {
		closeOnExec := r.Name == "fcntl" && int32(r.Args[1]) == unix.F_DUPFD_CLOEXEC
		if r.Name == "dup" || uint32(r.Args[2]) <= seccomp.FirstDatagramDescriptor {
			if number, ok := placeDatagramSocket(r.Call, s.fd, closeOnExec); ok {
				return notify.Return(int64(number))
			}
		}
		return notify.Continue()
	}
	number := int(int32(r.Args[1]))
	isTrapped := number-number%seccomp.DatagramDescriptors == seccomp.FirstDatagramDescriptor
	if !s.peer.IsValid() || isTrapped || len(s.relays) >= maxRelays {
		return notify.Continue()
	}
	if err := n.startRelay(r, number, r.Name == "dup3" && r.Args[2]&unix.O_CLOEXEC != 0); err != nil {
		return notify.Result(err)
	}
	return notify.Return(int64(number))
}

// startRelay serves a shell that redirects to /dev/udp, and so chooses the number itself. It gets one of a
// pair of Unix sockets, which keeps datagrams apart and can reach nothing but the other.
func (n *Network) startRelay(r request, number int, closeOnExec bool) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[1])
	err = errors.Join(unix.SetNonblock(pair[0], true), r.ReplaceDescriptor(number, pair[1], closeOnExec))
	if err != nil {
		unix.Close(pair[0])
		return err
	}
	s, relay := r.socket, os.NewFile(uintptr(pair[0]), "relay")
	s.relays = append(s.relays, relay)
	go func() {
		defer relay.Close()
		buffer := make([]byte, maxDatagram)
		for isOpen := true; isOpen; {
			size, err := relay.Read(buffer)
			n.mu.Lock()
			if isOpen = err == nil && s.fd >= 0; isOpen {
				_ = n.send(s, netip.AddrPort{}, buffer[:size]) // A datagram may be lost.
			} else {
				s.relays = slices.DeleteFunc(s.relays, func(other *os.File) bool { return other == relay })
			}
			n.mu.Unlock()
		}
	}()
	return nil
}

// writeAtOnce drops a datagram for which there is no room.
func writeAtOnce(relay *os.File, data []byte) {
	if raw, err := relay.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Send(int(fd), data, unix.MSG_NOSIGNAL) })
	}
}

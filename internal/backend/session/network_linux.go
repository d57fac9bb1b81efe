package session

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// ListenPacket implements backend.Network.
func (s *Session) ListenPacket(at netip.AddrPort) (net.PacketConn, error) {
	file, err := s.bind(private.Socket{Datagram: true}, at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FilePacketConn(file)
}

// bind returns a socket of the sandbox's network that has any address.
func (s *Session) bind(kind private.Socket, at netip.AddrPort) (*os.File, error) {
	if !at.Addr().IsLoopback() {
		if err := s.makeLocal(at.Addr()); err != nil {
			return nil, err
		}
	}
	file, address, err := s.socket(kind, at)
	if err != nil {
		return nil, err
	}
	if at.Addr().Is6() && !at.Addr().IsLoopback() {
		// For IPv6, a route does not make an address one that can be bound.
		err = unix.SetsockoptInt(int(file.Fd()), unix.IPPROTO_IP, unix.IP_FREEBIND, 1)
	}
	if err == nil {
		err = unix.Bind(int(file.Fd()), address)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// makeLocal has the sandbox's loopback take what is sent to addr. Unlike another address on the
// interface, a route does not make a program think that it is online.
func (s *Session) makeLocal(addr netip.Addr) error {
	file, err := s.newSocket(private.Socket{Routing: true})
	if err != nil {
		return err
	}
	defer file.Close()
	// With a recipient given, the kernel goes by this process's rights, as owner of the namespace, and not by nsinit's.
	fd := int(file.Fd())
	if err := unix.Sendto(fd, localRoute(addr), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return os.NewSyscallError("add a route", err)
	}
	answer := make([]byte, 256)
	if _, _, err := unix.Recvfrom(fd, answer, 0); err != nil {
		return os.NewSyscallError("add a route", err)
	}
	errno := syscall.Errno(-int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])))
	if errno == 0 || errors.Is(errno, unix.EEXIST) {
		return nil
	}
	return os.NewSyscallError("add a route", errno)
}

// localRoute returns the message for `ip route add local ADDR dev lo`.
func localRoute(addr netip.Addr) []byte {
	const loopbackIndex = 1
	family := uint8(unix.AF_INET)
	if addr.Is6() {
		family = unix.AF_INET6
	}
	bytes := addr.AsSlice()
	length := unix.SizeofNlMsghdr + unix.SizeofRtMsg + 2*unix.SizeofRtAttr + len(bytes) + 4
	var message []byte
	for _, part := range []any{
		unix.NlMsghdr{
			Len: uint32(length), Type: unix.RTM_NEWROUTE,
			Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE | unix.NLM_F_EXCL,
		},
		unix.RtMsg{
			Family: family, Dst_len: uint8(addr.BitLen()), Table: unix.RT_TABLE_LOCAL,
			Protocol: unix.RTPROT_STATIC, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL,
		},
		unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(bytes)), Type: unix.RTA_DST}, bytes,
		unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF}, uint32(loopbackIndex),
	} {
		message, _ = binary.Append(message, binary.NativeEndian, part) // Each part has a fixed size.
	}
	return message
}

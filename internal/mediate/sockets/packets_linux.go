package sockets

import (
	"net"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// standInFor makes an address one of the sandbox's, for a socket of the supervisor's.
func (n *Network) standInFor(addr netip.Addr) {
	if n.standIns == nil {
		n.standIns = map[netip.Addr]bool{}
	}
	n.standIns[addr] = true
}

// ListenPacket implements backend.Network. Only the sandbox can send there, and be answered.
func (n *Network) ListenPacket(at netip.AddrPort) (net.PacketConn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	s, err := n.open(familyOf(at.Addr()), unix.SOCK_DGRAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	s.isSupervisors = true
	n.standInFor(at.Addr())
	var inner net.PacketConn
	if err = n.bind(s, at); err == nil {
		inner, err = s.packetConn()
	}
	if err != nil {
		n.release(s)
		return nil, err
	}
	return packetConn{PacketConn: inner, network: n, socket: s}, nil
}

func (s *socket) packetConn() (net.PacketConn, error) {
	fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return net.FilePacketConn(file)
}

// A packetConn receives from the kernel, and sends as a command's socket does.
type packetConn struct {
	net.PacketConn
	network *Network
	socket  *socket
}

func (c packetConn) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(c.socket.address) }

func (c packetConn) WriteTo(data []byte, to net.Addr) (int, error) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	peer, isUDP := to.(*net.UDPAddr)
	if !isUDP || c.socket.fd < 0 {
		return 0, unix.EINVAL
	}
	at := netip.AddrPortFrom(peer.AddrPort().Addr().Unmap(), peer.AddrPort().Port())
	if err := c.network.send(c.socket, at, slices.Clip(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c packetConn) Close() error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.network.release(c.socket)
	return c.PacketConn.Close()
}

package sockets

import (
	"context"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// IsHosts implements backend.Loopback.
func (*Network) IsHosts() bool { return false }

// Listens reports whether a TCP connection to an address would be accepted.
func (n *Network) Listens(at netip.AddrPort) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	at, err := n.route(at)
	return err == nil && n.receiver(tcp, at, (*socket).accepts) != nil
}

// Listening returns the addresses of all TCP listeners in the sandbox.
func (n *Network) Listening() (addresses []netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.held {
		if s.kind == tcp && s.accepts() && (s.isSupervisors || n.isOpen(s)) {
			addresses = append(addresses, s.address)
		}
	}
	return addresses
}

// openOwn makes a TCP socket for the supervisor, and returns a second descriptor of it.
func (n *Network) openOwn(at netip.AddrPort) (*socket, *os.File, error) {
	s, err := n.open(familyOf(at.Addr()), unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	s.isSupervisors = true
	// A loopback has no congestion, and BBR's pacing only costs there. Every kernel has Reno.
	_ = unix.SetsockoptString(s.fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		n.release(s)
		return nil, nil, err
	}
	return s, os.NewFile(uintptr(fd), "socket"), nil
}

// Listen implements backend.Loopback. Only the sandbox can connect.
func (n *Network) Listen(at netip.AddrPort) (net.Listener, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	s, file, err := n.openOwn(at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	n.standInFor(at.Addr())
	if err = n.bind(s, at); err == nil {
		err = n.listen(s)
	}
	var inner net.Listener
	if err == nil {
		inner, err = net.FileListener(file)
	}
	if err != nil {
		n.release(s)
		return nil, err
	}
	return listener{Listener: inner, network: n, socket: s}, nil
}

type listener struct {
	net.Listener
	network *Network
	socket  *socket
}

func (l listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.socket.address) }

func (l listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	l.network.release(l.socket)
	return l.Listener.Close()
}

// Dial implements backend.Loopback. It waits only while the listener's queue is full, and then for a bounded time.
func (n *Network) Dial(ctx context.Context, at netip.AddrPort) (net.Conn, error) {
	file, wait, err := n.startDial(at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if wait != nil {
		ended := make(chan error, 1)
		go func() { ended <- wait() }()
		select {
		case err = <-ended:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return nil, err
	}
	return net.FileConn(file)
}

func (n *Network) startDial(at netip.AddrPort) (file *os.File, wait func() error, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.makeRoom(); err != nil {
		return nil, nil, err
	}
	s, file, err := n.openOwn(at)
	if err != nil {
		return nil, nil, err
	}
	if wait, err = n.connect(s, at); err != nil {
		n.release(s)
		file.Close()
	}
	return file, wait, err
}

package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/tcptable"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// newSocket has nsinit make a socket. A socket stays in the network namespace that it was made in,
// so with it the supervisor works on the sandbox's loopback, and nothing has to relay inside.
func (s *Session) newSocket(kind private.Socket) (*os.File, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if err := s.conn.Send(private.Message{Socket: &kind}); err != nil {
		return nil, err
	}
	ready, err := s.answer()
	if err != nil {
		return nil, err
	}
	return ready.Files[0], nil
}

// socket returns a new one for an address, and that address.
func (s *Session) socket(kind private.Socket, at netip.AddrPort) (*os.File, unix.Sockaddr, error) {
	kind.IPv6 = at.Addr().Is6()
	file, err := s.newSocket(kind)
	if err != nil {
		return nil, nil, err
	}
	// A loopback has no congestion, and BBR's pacing only costs there. Every kernel has Reno.
	_ = unix.SetsockoptString(int(file.Fd()), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	if at.Addr().Is6() {
		return file, &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}, nil
	}
	return file, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}, nil
}

// IsHosts implements backend.Loopback, for a sandbox with a network namespace of its own.
func (*Session) IsHosts() bool { return false }

// Listening returns the addresses of all TCP listeners in the sandbox.
func (s *Session) Listening() []netip.AddrPort {
	if file, err := s.newSocket(private.Socket{Listing: true}); err == nil {
		defer file.Close()
		if addresses, err := tcptable.Ask(int(file.Fd())); err == nil {
			return addresses
		}
	}
	return tcptable.InProc(fmt.Sprintf("/proc/%d/net", s.InitPID))
}

// Listen implements backend.Loopback.
func (s *Session) Listen(at netip.AddrPort) (net.Listener, error) {
	file, err := s.bind(private.Socket{}, at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := unix.Listen(int(file.Fd()), unix.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(file)
}

// Dial implements backend.Loopback.
func (s *Session) Dial(ctx context.Context, at netip.AddrPort) (net.Conn, error) {
	file, address, err := s.socket(private.Socket{}, at)
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	file.Close()
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err = connect(conn.(syscall.Conn), address)
	cancelled := !stop()
	if cancelled || err != nil {
		conn.Close()
		return nil, errors.Join(err, ctx.Err())
	}
	return conn, nil
}

// connect repeats connect(2) each time the socket is ready, until that gives the outcome.
func connect(conn syscall.Conn, address unix.Sockaddr) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var outcome error
	err = raw.Write(func(fd uintptr) (done bool) {
		outcome = unix.Connect(int(fd), address)
		// With no server there, the kernel may pick that very port, and join the socket to itself.
		if own, _ := unix.Getsockname(int(fd)); portOf(own) == portOf(address) {
			// Without lingering, the port is free again as soon as the socket is closed.
			lingerErr := unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
			outcome = errors.Join(unix.ECONNREFUSED, lingerErr)
		}
		return !errors.Is(outcome, unix.EINPROGRESS) && !errors.Is(outcome, unix.EALREADY) &&
			!errors.Is(outcome, unix.EINTR)
	})
	if errors.Is(outcome, unix.EISCONN) {
		return err
	}
	return errors.Join(err, outcome)
}

func portOf(address unix.Sockaddr) int {
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		return address.Port
	case *unix.SockaddrInet6:
		return address.Port
	default:
		return 0
	}
}

package sockets

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Every address in this package is unmapped. IPv4 takes IPv6's form only at the kernel's interface.

// maxAddress is the size of struct sockaddr_storage.
const maxAddress = 128

// route decides every connection and every datagram. It returns the sandbox's address that a destination stands for.
func (n *Network) route(to netip.AddrPort) (netip.AddrPort, error) {
	switch {
	case !to.IsValid():
		return to, unix.EAFNOSUPPORT
	case to.Addr().IsUnspecified():
		return netip.AddrPortFrom(loopbackOf(to.Addr()), to.Port()), nil
	case n.isLocal(to.Addr()):
		return to, nil
	default:
		return to, unix.ENETUNREACH
	}
}

// isLocal counts the host's addresses too, since a command finds them by the host's name and among the interfaces.
func (n *Network) isLocal(addr netip.Addr) bool {
	return addr.IsLoopback() || n.standIns[addr] || slices.Contains(n.hostAddresses(), addr)
}

func interfaceAddresses() (found []netip.Addr) {
	addresses, _ := net.InterfaceAddrs() // Without them, only the loopback's are local.
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			found = append(found, prefix.Addr())
		}
	}
	return found
}

func loopbackOf(addr netip.Addr) netip.Addr {
	if addr.Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}

// realAddr returns the address on the host's loopback that stands for one of the sandbox's.
func realAddr(addr netip.Addr) netip.Addr {
	if addr.IsLoopback() || addr.IsUnspecified() {
		return addr
	}
	return loopbackOf(addr)
}

func (s *socket) wildcard() netip.Addr {
	if s.isIPv6 {
		return netip.IPv6Unspecified()
	}
	return netip.IPv4Unspecified()
}

func familyOf(addr netip.Addr) int {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func sockaddr(at netip.AddrPort, isIPv6 bool) unix.Sockaddr {
	if isIPv6 {
		return &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
	}
	return &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
}

func realAddress(fd int) (netip.AddrPort, error) {
	switch address, err := unix.Getsockname(fd); address := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port)), nil
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port)), nil
	default:
		return netip.AddrPort{}, err
	}
}

// read returns size bytes of the target's memory.
func read(call notify.Call, pointer uint64, size int) ([]byte, error) {
	data, err := call.ReadFull(pointer, size)
	if err == nil && !call.Live() {
		return nil, unix.ESRCH
	}
	return data, err
}

func readSockaddr(call notify.Call, pointer, size uint64) (family uint16, rest []byte, err error) {
	if uint32(size) < 2 || uint32(size) > maxAddress {
		return 0, nil, unix.EINVAL
	}
	raw, err := read(call, pointer, int(uint32(size)))
	if err != nil {
		return 0, nil, err
	}
	return binary.NativeEndian.Uint16(raw), raw[2:], nil
}

// readAddress reads an address for use with s. That of AF_UNSPEC is not valid.
func (s *socket) readAddress(call notify.Call, pointer, size uint64) (at netip.AddrPort, err error) {
	const sizeWithoutScope = 24
	family, rest, err := readSockaddr(call, pointer, size)
	var addr netip.Addr
	switch {
	case err != nil, family == unix.AF_UNSPEC:
		return at, err
	case family == unix.AF_INET && (!s.isIPv6 || s.kind == udp) && 2+len(rest) >= unix.SizeofSockaddrInet4:
		addr = netip.AddrFrom4([4]byte(rest[2:]))
	case family == unix.AF_INET6 && s.isIPv6 && 2+len(rest) >= sizeWithoutScope:
		addr = netip.AddrFrom16([16]byte(rest[6:])).Unmap()
	case (family == unix.AF_INET6) != s.isIPv6 || family != unix.AF_INET && family != unix.AF_INET6:
		return at, unix.EAFNOSUPPORT
	default:
		return at, unix.EINVAL
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(rest)), nil
}

// encode returns a struct sockaddr_in or sockaddr_in6.
func encode(at netip.AddrPort, isIPv6 bool) []byte {
	raw, family := make([]byte, unix.SizeofSockaddrInet4), unix.AF_INET
	if isIPv6 {
		raw, family = make([]byte, unix.SizeofSockaddrInet6), unix.AF_INET6
		*(*[16]byte)(raw[8:]) = at.Addr().As16()
	} else {
		*(*[4]byte)(raw[4:]) = at.Addr().As4()
	}
	binary.NativeEndian.PutUint16(raw, uint16(family))
	binary.BigEndian.PutUint16(raw[2:], at.Port())
	return raw
}

// writeSockaddr ends a getsockname or a getpeername.
func writeSockaddr(call notify.Call, raw []byte) error {
	size, err := call.ReadFull(call.Args[2], 4)
	if err != nil {
		return err
	}
	room := int(int32(binary.NativeEndian.Uint32(size)))
	if room < 0 {
		return unix.EINVAL
	}
	if err := call.Write(call.Args[1], raw[:min(room, len(raw))]); err != nil || room == len(raw) {
		return err
	}
	return call.Write(call.Args[2], binary.NativeEndian.AppendUint32(nil, uint32(len(raw))))
}

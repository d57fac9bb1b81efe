package tcptable

import (
	"encoding/binary"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// Own returns the addresses that are listened on in this process's network.
func Own() []netip.AddrPort {
	if fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG); err == nil {
		defer unix.Close(fd)
		if addresses, err := Ask(fd); err == nil {
			return addresses
		}
	}
	return InProc("/proc/self/net")
}

// A socketID is struct inet_diag_sockid. Its ports and addresses are in the network's byte order.
type socketID struct {
	Port, PeerPort [2]byte
	Addr, PeerAddr [16]byte
	_              [12]byte
}

// A request is struct inet_diag_req_v2 in its message.
type request struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                socketID
}

// An answer is the start of struct inet_diag_msg.
type answer struct {
	_  [4]byte
	ID socketID
}

// Ask is a quick InProc for the network of a NETLINK_SOCK_DIAG socket. It fails on a kernel without inet_diag.
func Ask(fd int) (addresses []netip.AddrPort, err error) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		asked := request{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
		asked.Header = unix.NlMsghdr{
			Len: uint32(binary.Size(asked)), Type: unix.SOCK_DIAG_BY_FAMILY,
			Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
		}
		message, _ := binary.Append(nil, binary.NativeEndian, asked) // It has a fixed size.
		if _, err := unix.Write(fd, message); err != nil {
			return nil, err
		}
		err := receive(fd, func(id socketID) {
			addr := netip.AddrFrom16(id.Addr).Unmap()
			if family == unix.AF_INET {
				addr = netip.AddrFrom4([4]byte(id.Addr[:]))
			}
			addresses = append(addresses, netip.AddrPortFrom(addr, binary.BigEndian.Uint16(id.Port[:])))
		})
		if err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

// receive passes on each socket of one answer.
func receive(fd int, take func(socketID)) error {
	buffer := make([]byte, 32<<10)
	for {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return err
		}
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				// The last message holds an errno, which is zero after a whole list.
				if code := int32(binary.NativeEndian.Uint32(m.Data)); code != 0 {
					return syscall.Errno(-code)
				}
				return nil
			}
			var socket answer
			if _, err := binary.Decode(m.Data, binary.NativeEndian, &socket); err != nil {
				return err
			}
			take(socket.ID)
		}
	}
}

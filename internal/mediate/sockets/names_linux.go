package sockets

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// ends are a socket's addresses as the sandbox sees them. For one that is not valid, the kernel's answer is right.
type ends struct {
	own, peer netip.AddrPort
	isIPv6    bool
}

// A connection runs from source to target on the host's loopback. Its client asked for to.
type connection struct {
	source, target, to netip.AddrPort
	// isIPv6 is the listener's family.
	isIPv6 bool
}

// connectionNames remembers the addresses of TCP connections, where they differ from the real ones.
type connectionNames struct {
	byInode map[inode]ends
	// unclaimed are those whose accepted socket is not known yet, since the kernel performs accept.
	unclaimed []connection
}

func (c *connectionNames) add(client, listener *socket, made connection) {
	named := ends{isIPv6: client.isIPv6}
	if client.address.IsValid() && client.address.Port() != client.realPort {
		named.own = netip.AddrPortFrom(made.source.Addr(), client.address.Port())
	}
	if made.to != made.target {
		named.peer, made.isIPv6 = made.to, listener.isIPv6
		if !listener.isSupervisors {
			c.unclaimed = append(c.unclaimed, made)
		}
	}
	if !client.isSupervisors && (named.own.IsValid() || named.peer.IsValid()) {
		c.byInode[client.inode] = named
	}
}

// claim asks the kernel which sockets the unclaimed connections have become, until it has found wanted.
func (c *connectionNames) claim(wanted inode) {
	_, isFound := c.byInode[wanted]
	c.unclaimed = slices.DeleteFunc(c.unclaimed, func(made connection) bool {
		if isFound {
			return false
		}
		accepted, err := acceptedSocket(made)
		if accepted != 0 {
			c.byInode[accepted] = ends{own: made.to, isIPv6: made.isIPv6}
			isFound = accepted == wanted
		}
		return !errors.Is(err, errNotAccepted)
	})
}

func (n *Network) onName(r request) notify.Answer {
	path := n.unixListeners[r.inode]
	if r.socket != nil {
		path = r.socket.path
	}
	if path != "" && r.Name == "getsockname" {
		family := binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX)
		return notify.Result(writeSockaddr(r.Call, append(family, path+"\x00"...)))
	}
	var named ends
	switch s := r.socket; {
	case r.inode == 0, s != nil && s.kind == local:
	case s != nil && !s.isConnecting:
		named = s.ends()
	case r.Name == "getsockname":
		n.names.claim(r.inode)
		fallthrough
	default:
		named = n.names.byInode[r.inode]
	}
	at := named.own
	if r.Name == "getpeername" {
		at = named.peer
	}
	if !at.IsValid() {
		return notify.Continue() // These calls only read.
	}
	return notify.Result(writeSockaddr(r.Call, encode(at, named.isIPv6)))
}

func (s *socket) ends() ends {
	named := ends{own: s.address, peer: s.peer, isIPv6: s.isIPv6}
	switch {
	case s.peer.IsValid():
		named.own = s.sourceFor(s.peer)
	case !s.address.IsValid():
		named.own = netip.AddrPortFrom(s.wildcard(), 0)
	}
	return named
}

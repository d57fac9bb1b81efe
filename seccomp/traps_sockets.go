package seccomp

import (
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// A filter cannot see what a descriptor refers to, but it can see its number. So UDP sockets get the numbers
// from FirstDatagramDescriptor on, and only writes to those are trapped. select(2) takes none that is higher.
const (
	FirstDatagramDescriptor = 1024 - DatagramDescriptors
	DatagramDescriptors     = 128
)

const (
	enodev     = 19
	eopnotsupp = 95

	afInet        = 2
	afInet6       = 10
	sockStream    = 1
	sockSeqpacket = 5
	msgFastOpen   = 0x20000000
	fDupFD        = 0
	fDupFDCloexec = 1030

	solIP                 = 0
	solSocket             = 1
	solIPv6               = 41
	soReusePort           = 15
	soAttachFilter        = 26
	soDetachFilter        = 27
	soAttachBPF           = 50
	soAttachReusePortCBPF = 51
	soAttachReusePortEBPF = 52
	soDetachReusePortBPF  = 68
	ipv6Only              = 26
)

// SocketTraps say which sockets the listener makes in a command's place. A profile refuses them all.
type SocketTraps struct {
	// Loopback is for TCP, UDP, and the Unix sockets that make connections.
	Loopback bool
	// Netlink is for those that list interfaces, where bind cannot be left to the kernel.
	Netlink bool
}

// made returns the rules that take the place of a profile's refusals.
func (t SocketTraps) made() (rules []rule) {
	add := func(isWanted bool, when ...[]rspec.LinuxSeccompArg) {
		if isWanted {
			rules = append(rules, rule{names: []string{"socket"}, when: slices.Concat(when...)})
		}
	}
	add(t.Loopback, isInt(0, afInet))
	add(t.Loopback, isInt(0, afInet6))
	add(t.Loopback, isInt(0, afUnix), isMasked(1, sockTypeMask, sockStream))
	add(t.Loopback, isInt(0, afUnix), isMasked(1, sockTypeMask, sockSeqpacket))
	add(t.Netlink, isInt(0, afNetlink), isInt(2, netlinkRoute))
	return rules
}

// used returns the rules for the calls that name an address, or send a datagram.
func (t SocketTraps) used() []rule {
	if !t.Loopback {
		return nil
	}
	isDatagram := func() []rspec.LinuxSeccompArg {
		return isMasked(0, 0xffffffff&^(DatagramDescriptors-1), FirstDatagramDescriptor)
	}
	return []rule{
		{names: []string{"bind", "listen", "accept", "accept4", "connect", "getsockname", "getpeername"}},
		{names: []string{"sendto"}, when: isNot(4, 0)},
		{names: []string{"write", "writev", "sendto", "sendmsg", "sendmmsg"}, when: isDatagram()},
		{names: []string{"dup", "dup2", "dup3"}, when: isDatagram()},
		{names: []string{"fcntl"}, when: append(isDatagram(), isInt(1, fDupFD)...)},
		{names: []string{"fcntl"}, when: append(isDatagram(), isInt(1, fDupFDCloexec)...)},
		{names: []string{"setsockopt"}, when: append(isInt(1, solIPv6), isInt(2, ipv6Only)...)},
		{names: []string{"setsockopt"}, when: append(isInt(1, solSocket), isInt(2, soReusePort)...)},
	}
}

// refused returns the rules that keep the listener's sockets from reaching the network by themselves.
func (t SocketTraps) refused() (rules []rule) {
	if !t.Loopback {
		return nil
	}
	const fastOpen = "TCP Fast Open connects, and Landlock does not see it"
	rules = []rule{
		{names: []string{"sendto", "sendmmsg"}, when: hasBits(3, msgFastOpen), errno: eopnotsupp, why: fastOpen},
		{names: []string{"sendmsg"}, when: hasBits(2, msgFastOpen), errno: eopnotsupp, why: fastOpen},
	}
	refuseOptions := func(errno uint, why string, level uint64, options ...uint64) {
		for _, option := range options {
			when := append(isInt(1, level), isInt(2, option)...)
			rules = append(rules, rule{names: []string{"setsockopt"}, when: when, errno: errno, why: why})
		}
	}
	refuseOptions(eperm, "a socket's programs keep the host out", solSocket,
		soAttachFilter, soDetachFilter, soAttachBPF, soAttachReusePortCBPF, soAttachReusePortEBPF, soDetachReusePortBPF)
	const joins = "joining a group announces its address on the host's network"
	const ipJoin, ipJoinSource, anyJoin, anyJoinSource, ipv6Join, ipv6JoinAnycast = 35, 39, 42, 46, 20, 27
	refuseOptions(enodev, joins, solIP, ipJoin, ipJoinSource, anyJoin, anyJoinSource)
	refuseOptions(enodev, joins, solIPv6, ipv6Join, ipv6JoinAnycast, anyJoin, anyJoinSource)
	return rules
}

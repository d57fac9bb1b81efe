package seccomp

import rspec "github.com/opencontainers/runtime-spec/specs-go"

// NoNamespaces describes a sandbox that has Landlock but no namespaces. With the zero
// value, the filter refuses all that it can.
type NoNamespaces struct {
	HostNetwork bool
	// LandlockTruncate and LandlockSockets say that Landlock controls
	// truncation, and Unix sockets both abstract and by path.
	LandlockTruncate, LandlockSockets bool
}

const (
	afUnix               = 1
	afNetlink            = 16
	netlinkRoute         = 0
	sockTypeMask         = 0xf
	sockDgram            = 2
	sockRaw              = 3
	socketcallSocketpair = 8
	oAccessMode          = 0o3
	oReadOnly            = 0
	oNoAccess            = 0o3 // This mode allows neither reading nor writing.
	oTrunc               = 0o1000
	setGID               = 0o2000
)

func hasNetwork(o Options) bool        { return o.NoNamespaces.HostNetwork }
func landlockTruncates(o Options) bool { return o.NoNamespaces.LandlockTruncate }
func landlockConnects(o Options) bool  { return o.NoNamespaces.LandlockSockets }

var deniedWithoutNamespaces = []rule{
	{
		names:  []string{"socket"},
		when:   append(isNot(0, afUnix), isNot(0, afNetlink)...),
		errno:  eperm,
		why:    "the network is the host's",
		unless: hasNetwork,
	},
	{
		names: []string{"socket"},
		when:  append(isInt(0, afNetlink), isNot(2, netlinkRoute)...),
		errno: eperm,
		why:   "netlink reaches the host's processes; its routing family, which lists interfaces, does not",
	},
	{
		names:  []string{"socket"},
		when:   isInt(0, afUnix),
		errno:  eperm,
		why:    "it could connect to D-Bus or Docker",
		unless: landlockConnects,
	},
	{names: []string{"socketpair"}, when: isNot(0, afUnix), errno: eperm, why: "a TIPC pair can send to the network"},
	datagramRule(sockDgram),
	datagramRule(sockRaw),
	{
		names: []string{"socketcall"},
		when:  isInt(0, socketcallSocketpair),
		errno: enosys,
		why:   "a filter cannot read the type of a pair made this way",
	},
	{
		names: []string{
			"ipc", "shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semtimedop_time64", "semctl",
			"msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink",
		},
		errno: eperm,
		why:   "shared memory, semaphores and message queues are the host's, and Landlock does not cover them",
	},
	{
		names: []string{"prlimit64"},
		when:  append(isNot(0, 0), isNot(2, 0)...),
		errno: eperm,
		why:   "a limit on CPU time would kill a process of the host",
	},
	truncateRule(nil, "truncate", "truncate64"),
	truncateRule(truncatesIn(1, oReadOnly), "open"),
	truncateRule(truncatesIn(1, oNoAccess), "open"),
	truncateRule(truncatesIn(2, oReadOnly), "openat"),
	truncateRule(truncatesIn(2, oNoAccess), "openat"),
}

func datagramRule(socketType uint64) rule {
	const why = "one of a pair of datagram sockets can send to any socket of the host"
	when := isMasked(1, sockTypeMask, socketType)
	return rule{names: []string{"socketpair"}, when: when, errno: eperm, why: why, unless: landlockConnects}
}

func truncateRule(when []rspec.LinuxSeccompArg, names ...string) rule {
	const why = "Landlock lets a file be emptied if it is not opened for writing"
	return rule{names: names, when: when, errno: eperm, why: why, unless: landlockTruncates}
}

// isNot compares all 64 bits, so that garbage in an int's high half is refused.
func isNot(index uint, value uint64) []rspec.LinuxSeccompArg {
	return []rspec.LinuxSeccompArg{{Index: index, Op: rspec.OpNotEqual, Value: value}}
}

// truncatesIn matches an open with O_TRUNC in the given access mode.
func truncatesIn(flagsIndex uint, mode uint64) []rspec.LinuxSeccompArg {
	return isMasked(flagsIndex, oTrunc|oAccessMode, oTrunc|mode)
}

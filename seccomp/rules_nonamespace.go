package seccomp

import rspec "github.com/opencontainers/runtime-spec/specs-go"

// NoNamespaces describes a sandbox that has Landlock but no namespaces. With the zero
// value, the filter refuses all that it can.
type NoNamespaces struct {
	HostNetwork bool
	// LandlockTruncate and LandlockSockets say that Landlock controls
	// truncation, and Unix sockets both abstract and by path.
	LandlockTruncate, LandlockSockets bool
	// Mediated is for a filter whose listener performs the calls on files and on System V IPC.
	// MediatedSignals says that it also checks where signals go.
	Mediated, MediatedSignals bool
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
	enotty               = 25
	prSetDumpable        = 4

	fioSetOwn           = 0x8901
	siocSetGroup        = 0x8902
	fsIocSetFlags       = 0x40086602
	fsIocSetXattr       = 0x401c5820
	fsIocSetVersion     = 0x40087602
	ext4IocSetVersion   = 0x40086604
	fsIocEnableVerity   = 0x40806685
	fsIocSetEncryption  = 0x800c6613
	fatIocSetAttributes = 0x40047211
)

func isMediated(o Options) bool        { return o.NoNamespaces.Mediated }
func leavesSignals(o Options) bool     { return !o.NoNamespaces.MediatedSignals }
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
		names:  ipc[0].names,
		errno:  eperm,
		why:    "shared memory, semaphores and message queues are the host's, and Landlock does not cover them",
		unless: isMediated,
	},
	{
		names: []string{"ipc", "semtimedop_time64", "mq_open", "mq_unlink"},
		errno: eperm,
		why:   "these forms of IPC are the host's too, and no listener performs them",
	},
	{
		names: []string{"prlimit64"},
		when:  append(isNot(0, 0), isNot(2, 0)...),
		errno: eperm,
		why:   "a limit on CPU time would kill a process of the host",
	},
	{
		names:  []string{"truncate", "truncate64"},
		errno:  eperm,
		why:    "Landlock lets a file be emptied if it is not opened for writing",
		unless: func(o Options) bool { return landlockTruncates(o) || isMediated(o) },
	},
	truncateRule(truncatesIn(1, oReadOnly), "open"),
	truncateRule(truncatesIn(1, oNoAccess), "open"),
	truncateRule(truncatesIn(2, oReadOnly), "openat"),
	truncateRule(truncatesIn(2, oNoAccess), "openat"),
}

// deniedWithMediation closes the ways around the listener.
var deniedWithMediation = []rule{
	{
		names: []string{"setxattrat", "removexattrat", "file_setattr"},
		errno: enosys,
		why:   "they change attributes; on ENOSYS programs fall back to the calls that the listener performs",
	},
	attributeRule(fsIocSetFlags), attributeRule(fsIocSetXattr), attributeRule(fsIocSetVersion),
	attributeRule(ext4IocSetVersion), attributeRule(fsIocEnableVerity), attributeRule(fsIocSetEncryption),
	attributeRule(fatIocSetAttributes),
	{
		names: []string{"prctl"},
		when:  append(isInt(0, prSetDumpable), isInt(1, 0)...),
		errno: 0,
		why:   "the listener must read the caller's memory, so this succeeds and changes nothing",
	},
	{
		names:  []string{"pidfd_send_signal"},
		errno:  enosys,
		why:    "its descriptor could be swapped; on ENOSYS programs fall back to kill",
		unless: leavesSignals,
	},
	ownerRule("fcntl", fSetOwnEx), ownerRule("ioctl", fioSetOwn), ownerRule("ioctl", siocSetGroup),
}

func attributeRule(request uint64) rule {
	const why = "it changes a file's attributes through a descriptor that is open only for reading"
	return rule{names: []string{"ioctl"}, when: isInt(1, request), errno: enotty, why: why}
}

func ownerRule(name string, request uint64) rule {
	const why = "it names in memory a process that is to get signals"
	return rule{names: []string{name}, when: isInt(1, request), errno: eperm, why: why, unless: leavesSignals}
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

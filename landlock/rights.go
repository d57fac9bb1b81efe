package landlock

import (
	"fmt"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// ABI is a kernel's Landlock version. Zero means no Landlock.
type ABI int

// These are the versions that added something which callers depend on.
const (
	// ABIRefer is the first that lets a file move between directories.
	ABIRefer ABI = 2
	// ABITruncate is the first that controls truncation.
	ABITruncate ABI = 3
	// ABITCP is the first that controls the ports of TCP.
	ABITCP ABI = 4
	// ABIScopes is the first that confines signals and abstract sockets.
	ABIScopes ABI = 6
	// ABIUnixPaths is the first that controls Unix sockets by path.
	ABIUnixPaths ABI = 9
)

// Linux returns the release that brought a version.
func (abi ABI) Linux() string {
	releases := []string{"5.13", "5.13", "5.19", "6.2", "6.7", "6.10", "6.12", "6.15", "7.0", "7.1"}
	return releases[min(int(abi), len(releases)-1)]
}

// FS is a set of rights on files.
type FS uint64

// Net is a set of rights on ports.
type Net uint64

// Scope is a set of things that may not reach out of the confined processes.
type Scope uint64

// Callers combine these rights and scopes.
const (
	ReadFile    FS = ll.AccessFSReadFile
	ReadDir     FS = ll.AccessFSReadDir
	IoctlDev    FS = ll.AccessFSIoctlDev
	WriteFile   FS = ll.AccessFSWriteFile | ll.AccessFSTruncate
	ResolveUnix FS = ll.AccessFSResolveUnix
	MakeSock    FS = ll.AccessFSMakeSock
	// Write is every way of changing a file or a directory that Landlock controls.
	Write = WriteFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeChar | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeBlock | ll.AccessFSMakeSym |
		ll.AccessFSRefer

	AllTCP Net = ll.AccessNetBindTCP | ll.AccessNetConnectTCP
	AllUDP Net = ll.AccessNetBindUDP | ll.AccessNetConnectSendUDP

	AllScopes Scope = ll.ScopeAbstractUnixSocket | ll.ScopeSignal

	// onFiles are the rights that the kernel accepts on what is not a directory.
	onFiles = WriteFile | ResolveUnix | ll.AccessFSExecute | ReadFile | IoctlDev
)

// Set is any of the three kinds of set.
type Set interface {
	FS | Net | Scope
	members() []member
}

type member struct {
	name  string
	bit   uint64
	since ABI
}

var fsRights = []member{
	{"execute", ll.AccessFSExecute, 1},
	{"write_file", ll.AccessFSWriteFile, 1},
	{"read_file", ll.AccessFSReadFile, 1},
	{"read_dir", ll.AccessFSReadDir, 1},
	{"remove_dir", ll.AccessFSRemoveDir, 1},
	{"remove_file", ll.AccessFSRemoveFile, 1},
	{"make_char", ll.AccessFSMakeChar, 1},
	{"make_dir", ll.AccessFSMakeDir, 1},
	{"make_reg", ll.AccessFSMakeReg, 1},
	{"make_sock", ll.AccessFSMakeSock, 1},
	{"make_fifo", ll.AccessFSMakeFifo, 1},
	{"make_block", ll.AccessFSMakeBlock, 1},
	{"make_sym", ll.AccessFSMakeSym, 1},
	{"refer", ll.AccessFSRefer, ABIRefer},
	{"truncate", ll.AccessFSTruncate, ABITruncate},
	{"ioctl_dev", ll.AccessFSIoctlDev, 5},
	{"resolve_unix", ll.AccessFSResolveUnix, ABIUnixPaths},
}

var netRights = []member{
	{"bind", ll.AccessNetBindTCP, ABITCP},
	{"connect", ll.AccessNetConnectTCP, ABITCP},
	{"bind_udp", ll.AccessNetBindUDP, 10},
	{"connect_send_udp", ll.AccessNetConnectSendUDP, 10},
}

var scopes = []member{
	{"abstract_unix_socket", ll.ScopeAbstractUnixSocket, ABIScopes},
	{"signal", ll.ScopeSignal, ABIScopes},
}

func (FS) members() []member    { return fsRights }
func (Net) members() []member   { return netRights }
func (Scope) members() []member { return scopes }

// Names lists the members of a set as an OCI spec spells them.
func Names[S Set](set S) []string {
	var names []string
	for _, m := range set.members() {
		if uint64(set)&m.bit != 0 {
			names = append(names, m.name)
		}
	}
	return names
}

// Parse reverses Names.
func Parse[S Set](names []string) (S, error) {
	var set S
	members := set.members()
	for _, name := range names {
		i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
		if i < 0 {
			return 0, fmt.Errorf("unknown name %q; the known ones are %s", name, strings.Join(Names(^S(0)), ", "))
		}
		set |= S(members[i].bit)
	}
	return set, nil
}

// Supported returns the part of a set that abi can enforce.
func Supported[S Set](set S, abi ABI) S {
	for _, m := range set.members() {
		if m.since > abi {
			set &^= S(m.bit)
		}
	}
	return set
}

package seccomp

import "slices"

const (
	oWriteOnly = 0o1
	oReadWrite = 0o2
	// O_DIRECTORY and O_NOFOLLOW differ between architectures, so a rule names them by these, and profileOf
	// puts in the right bits. They lie in the high half, which no flag uses.
	oDirectory = 1 << 32
	oNoFollow  = 1 << 33

	tiocgptpeer = 0x5441
	fSetOwn     = 8
	fSetOwnEx   = 15
)

// writes lists the calls that make, change or remove a file by its path.
var writes = slices.Concat(
	opensWith(0, oWriteOnly, oReadWrite, oCreat, oTrunc),
	[]rule{{names: []string{
		"openat2", "creat", "truncate", "mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat",
		"link", "linkat", "unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2",
		"chmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchownat", "utime", "utimes", "futimesat",
		"setxattr", "lsetxattr", "removexattr", "lremovexattr",
	}}, {names: []string{"utimensat"}, when: isNot(1, 0)}},
)

var metadata = append(
	// The entry in /dev/shm that shm_open meets may be a link.
	opensWith(oDirectory, oNoFollow),
	rule{names: []string{"fchmod", "fchown", "utimensat", "fsetxattr", "fremovexattr", "bind"}},
	rule{names: []string{"ioctl"}, when: isInt(1, tiocgptpeer)},
)

// reads leaves out directories, whose opening shows no file's content.
var reads = append(opensWith(oDirectory, 0),
	rule{names: []string{"execve", "execveat"}},
	rule{names: []string{"fstat", "newfstatat", "statx"}, when: isMasked(0, 0xffffffff&^(TextFDs-1), FirstTextFD)},
)

// A filter that traps Reads also traps the fstat of the TextFDs descriptors from FirstTextFD on.
const (
	FirstTextFD = 864
	TextFDs     = 32
)

// opensWith matches each open that has one of flags, and neither O_PATH nor without.
func opensWith(without uint64, flags ...uint64) (rules []rule) {
	for _, flag := range flags {
		rules = append(rules,
			rule{names: []string{"open"}, when: isMasked(1, flag|oPath|without, flag)},
			rule{names: []string{"openat"}, when: isMasked(2, flag|oPath|without, flag)})
	}
	return rules
}

// withOpenFlags returns a mask or a value with arch's own bits for oDirectory and oNoFollow.
func withOpenFlags(arch Arch, bits uint64) uint64 {
	directory, noFollow := uint64(0o200000), uint64(0o400000)
	if arch == ARM || arch == ARM64 {
		directory, noFollow = 0o40000, 0o100000
	}
	if bits&oDirectory != 0 {
		bits = bits&^oDirectory | directory
	}
	if bits&oNoFollow != 0 {
		bits = bits&^oNoFollow | noFollow
	}
	return bits
}

var ipc = []rule{{names: []string{
	"shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl",
}}}

var signals = []rule{
	{names: []string{"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}},
	{names: []string{"fcntl"}, when: isInt(1, fSetOwn)},
}

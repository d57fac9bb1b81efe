package seccomp

import (
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

const (
	ebusy           = 16
	oPath           = 0o10000000
	atNoFollow      = 0x100
	atEmptyPath     = 0x1000
	flagNewListener = 8
)

// observed lists the calls that name a file or an address. A listener sees them, and lets them
// continue, for the mounts and Landlock to allow or refuse.
var observed = []rule{
	{names: []string{"utimensat"}, when: isNot(1, 0)},
	// A walk of a tree follows no links, and is spared.
	{names: []string{"newfstatat", "fstatat64"}, when: isMasked(3, atNoFollow|atEmptyPath, 0)},
	{names: []string{"statx"}, when: isMasked(2, atNoFollow|atEmptyPath, 0)},
	{names: []string{"sendto"}, when: isNot(4, 0)},
	{names: []string{
		"open", "openat", "openat2", "creat", "truncate", "truncate64", "execve", "execveat", "connect", "bind",
		"chdir", "stat", "stat64",
		"mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat", "link", "linkat",
		"unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2",
		"chmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchownat", "utime", "utimes", "futimesat",
		"setxattr", "lsetxattr", "removexattr", "lremovexattr",
	}},
}

// Traps says which calls a filter hands to its listener, which may let them continue or perform them.
type Traps struct {
	// Denials traps the calls that name a file or an address. The listener then also gets the
	// RefusedCalls, and must fail those.
	Denials bool
	// Connects and Liftable are the parts of Denials that are rare enough for any sandbox with a listener: connect,
	// and those of the RefusedCalls that an option allows.
	Connects, Liftable bool
	// Writes traps the calls that make, change or remove a file.
	Writes bool
	// Metadata adds the calls that change an open file's mode, owner, times or attributes, and the other calls on
	// files that a sandbox without mounts cannot leave to Landlock. Reads adds every open of a file.
	Metadata, Reads bool
	// IPC traps the calls of System V IPC, and Signals those that send a signal.
	IPC, Signals bool
	// Sockets is for a sandbox without a network namespace.
	Sockets SocketTraps
}

// Any reports whether t needs a listener.
func (t Traps) Any() bool { return t != Traps{} }

func (t Traps) rules() (rules []rule) {
	for _, group := range []struct {
		isOn  bool
		rules []rule
	}{
		{t.Denials, observed}, {t.Writes, writes}, {t.Metadata, metadata}, {t.Reads, reads}, {t.IPC, ipc},
		{t.Signals, signals}, {t.Connects, []rule{{names: []string{"connect"}}}},
	} {
		if group.isOn {
			rules = append(rules, group.rules...)
		}
	}
	return slices.Concat(rules, t.Sockets.made(), t.Sockets.used())
}

// Calls returns those that a filter with t traps, and that its listener may let continue.
func (t Traps) Calls() []string { return namesOf(t.rules()) }

// RefusedCalls returns all other calls that such a filter can trap. Its listener must fail them with EPERM.
func (t Traps) RefusedCalls() []string {
	every := slices.Concat(rulesFor(Options{}), rulesFor(Options{NoNamespaces: &NoNamespaces{}}))
	refusing := slices.DeleteFunc(every, func(r rule) bool { return r.errno != eperm })
	return slices.DeleteFunc(namesOf(refusing), t.has())
}

func (t Traps) has() func(name string) bool {
	calls := t.Calls()
	return func(name string) bool { return slices.Contains(calls, name) }
}

func namesOf(rules []rule) []string {
	var names []string
	for _, r := range rules {
		names = append(names, r.names...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Listening returns a filter that refuses what a profile from Profile does, and that hands the calls of
// traps to a listener. Once the listener has closed, the kernel fails every trapped call.
func Listening(arch Arch, profile *rspec.LinuxSeccomp, traps Traps) (Program, error) {
	listening := profileOf(arch, []rule{{
		names: []string{"seccomp"},
		when:  hasBits(1, flagNewListener),
		errno: ebusy,
		why:   "a later listener could let a refused call continue",
	}}, Options{})
	listening.Syscalls = append(listening.Syscalls, profileOf(arch, traps.Sockets.refused(), Options{}).Syscalls...)
	for _, r := range profileOf(arch, traps.Sockets.made(), Options{}).Syscalls {
		listening.Syscalls = append(listening.Syscalls, trapped(r))
	}
	isTrapped := traps.has()
	for _, r := range profile.Syscalls {
		// ENOSYS is no denial: it asks a program to try another way. A rule for a trapped call stays in
		// the kernel, since the listener tells calls apart by number alone and would let this one continue.
		isWanted := traps.Denials || traps.Liftable && slices.ContainsFunc(r.Names, isLiftable)
		if isWanted && *r.ErrnoRet == eperm && !slices.ContainsFunc(r.Names, isTrapped) {
			r = trapped(r)
		}
		listening.Syscalls = append(listening.Syscalls, r)
	}
	// These come last, because the first rule that matches decides.
	for _, r := range profileOf(arch, traps.rules(), Options{}).Syscalls {
		listening.Syscalls = append(listening.Syscalls, trapped(r))
	}
	return compile(listening, arch)
}

func trapped(r rspec.LinuxSyscall) rspec.LinuxSyscall {
	return rspec.LinuxSyscall{Names: r.Names, Args: r.Args, Action: rspec.ActNotify}
}

func isLiftable(name string) bool {
	lifted := LiftedBy(name)
	return lifted.Ptrace || lifted.Userns
}

// LiftedBy returns the options, of Ptrace and Userns, that allow a refused call.
func LiftedBy(name string) Options {
	for _, r := range denied {
		if r.unless != nil && slices.Contains(r.names, name) {
			return Options{Ptrace: r.unless(Options{Ptrace: true}), Userns: r.unless(Options{Userns: true})}
		}
	}
	return Options{}
}

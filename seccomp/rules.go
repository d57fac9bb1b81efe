// Package seccomp holds the sandbox's system call rules as data, and compiles OCI seccomp profiles to
// BPF without libseccomp. The supervisor compiles a sandbox's filter, and nsinit or the reaper loads it.
package seccomp

import (
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// Linux's values are spelled out so that a profile can be printed on any OS.
const (
	eperm  = 1
	enosys = 38

	cloneNewUser     = 0x10000000
	tiocsti          = 0x5412
	tioclinux        = 0x541c
	afVsock          = 40
	socketcallSocket = 1
	setUID           = 0o4000
	oCreat           = 0o100
	oTmpfile         = 0o20000000
)

// A rule makes some system calls fail, if all the conditions in when hold.
type rule struct {
	names []string
	when  []rspec.LinuxSeccompArg
	errno uint
	why   string
	// unless lifts the rule. Nil means that nothing does.
	unless func(Options) bool
}

// Options say which rules a sandbox needs. The zero value has all those of one in namespaces.
type Options struct {
	// NotRoot is for a caller whose set-user-ID files would not be root's.
	NotRoot bool
	// Ptrace allows debuggers, and Userns nested namespaces.
	Ptrace, Userns bool
	// NoNamespaces, if set, adds the rules that stand in for namespaces.
	NoNamespaces *NoNamespaces
}

func notRoot(o Options) bool  { return o.NotRoot }
func mayTrace(o Options) bool { return o.Ptrace }
func mayNest(o Options) bool  { return o.Userns }

// leakCheckRequests are those of ptrace with which LeakSanitizer stops its own threads and reads their registers,
// in ascending order: CONT, GETREGS, ATTACH, DETACH and GETREGSET. None of them touches memory.
var leakCheckRequests = []uint64{7, 12, 16, 17, 0x4204}

// ptraceRules refuse each range of requests that lies before, between and after the leakCheckRequests.
func ptraceRules() (rules []rule) {
	add := func(when ...rspec.LinuxSeccompArg) {
		const why = "a tracer reaches into another process's memory, and changes its system calls"
		rules = append(rules, rule{names: []string{"ptrace"}, when: when, errno: eperm, why: why, unless: mayTrace})
	}
	first := uint64(0)
	for _, allowed := range leakCheckRequests {
		if first < allowed {
			add(rspec.LinuxSeccompArg{Op: rspec.OpGreaterEqual, Value: first},
				rspec.LinuxSeccompArg{Op: rspec.OpLessThan, Value: allowed})
		}
		first = allowed + 1
	}
	add(rspec.LinuxSeccompArg{Op: rspec.OpGreaterEqual, Value: first})
	return rules
}

var denied = append(ptraceRules(), deniedCalls...)

var deniedCalls = []rule{
	{
		names:  []string{"process_vm_readv", "process_vm_writev", "process_madvise", "pidfd_getfd"},
		errno:  eperm,
		why:    "they reach into another process's memory and descriptors",
		unless: mayTrace,
	},
	{
		names: []string{
			"mount", "umount", "umount2", "pivot_root", "open_tree", "open_tree_attr", "move_mount",
			"mount_setattr", "fsopen", "fsconfig", "fsmount", "fspick",
		},
		errno: eperm,
		why:   "the sandbox's mounts restrict its files",
	},
	{
		names:  []string{"clone", "unshare"},
		when:   hasBits(0, cloneNewUser),
		errno:  eperm,
		why:    "a new user namespace has every capability, which exposes much more of the kernel",
		unless: mayNest,
	},
	{
		names: []string{"clone3"},
		errno: enosys,
		why:   "a filter cannot read its flags; on ENOSYS the C library falls back to clone",
	},
	{
		names:  []string{"setns"},
		errno:  eperm,
		why:    "it enters other namespaces",
		unless: mayNest,
	},
	{
		names: []string{"open_by_handle_at"},
		errno: eperm,
		why:   "a file handle skips the path, and with it the mounts",
	},
	{
		names: []string{"bpf", "perf_event_open", "userfaultfd"},
		errno: eperm,
		why:   "they watch or stall the kernel, and are the usual tools of an exploit",
	},
	{
		names: []string{"keyctl", "add_key", "request_key"},
		errno: eperm,
		why:   "kernel keyrings hold the user's secrets, and no namespace hides them",
	},
	{
		names: []string{"io_uring_setup", "io_uring_enter", "io_uring_register"},
		errno: enosys,
		why:   "ring operations skip this filter; on ENOSYS programs fall back to plain calls",
	},
	{
		names: []string{"init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load"},
		errno: eperm,
		why:   "they change the running kernel",
	},
	{
		names: []string{"syslog"},
		errno: eperm,
		why:   "the kernel's log tells of the host's processes and addresses",
	},
	{
		names: []string{"ioctl"},
		when:  isInt(1, tiocsti),
		errno: eperm,
		why:   "TIOCSTI types into the terminal, for the caller's shell to run (CVE-2017-5226)",
	},
	{
		names: []string{"ioctl"},
		when:  isInt(1, tioclinux),
		errno: eperm,
		why:   "TIOCLINUX pastes into a virtual console (CVE-2023-28100)",
	},
	{
		names: []string{"socket"},
		when:  isInt(0, afVsock),
		errno: eperm,
		why:   "vsock reaches the hypervisor from any network namespace",
	},
	{
		names: []string{"socketcall"},
		when:  isInt(0, socketcallSocket),
		errno: enosys,
		why:   "a filter cannot read the family of a socket made this way, so it could be vsock",
	},
}

// setIDRules keep a bit out of every mode that a file is given.
func setIDRules(bit uint64, why string, unless func(Options) bool) []rule {
	rules := []rule{
		{names: []string{"chmod", "fchmod", "creat", "mknod"}, when: hasBits(1, bit), errno: eperm},
		{names: []string{"fchmodat", "fchmodat2", "mknodat"}, when: hasBits(2, bit), errno: eperm},
		{names: []string{"open"}, when: creates(1, oCreat, bit), errno: eperm},
		{names: []string{"open"}, when: creates(1, oTmpfile, bit), errno: eperm},
		{names: []string{"openat"}, when: creates(2, oCreat, bit), errno: eperm},
		{names: []string{"openat"}, when: creates(2, oTmpfile, bit), errno: eperm},
		// A filter cannot read its arguments; on ENOSYS programs fall back to openat.
		{names: []string{"openat2"}, errno: enosys},
	}
	for i := range rules {
		rules[i].why, rules[i].unless = why, unless
	}
	return rules
}

func rulesFor(options Options) []rule {
	if options.NoNamespaces == nil {
		const why = "a set-user-ID file of root's would give root to anyone on the host"
		return slices.Concat(denied, setIDRules(setUID, why, notRoot))
	}
	if options.NoNamespaces.Mediated {
		const why = "a set-user-ID file would give the caller's rights to anyone on the host"
		return slices.Concat(denied, deniedWithoutNamespaces, deniedWithMediation, setIDRules(setUID, why, nil))
	}
	const why = "Landlock does not cover modes, so any program of the caller's could be made to run as them"
	return slices.Concat(denied, deniedWithoutNamespaces, setIDRules(setUID, why, nil), setIDRules(setGID, why, nil))
}

func isMasked(index uint, mask, value uint64) []rspec.LinuxSeccompArg {
	return []rspec.LinuxSeccompArg{{Index: index, Op: rspec.OpMaskedEqual, Value: mask, ValueTwo: value}}
}

func hasBits(index uint, bits uint64) []rspec.LinuxSeccompArg { return isMasked(index, bits, bits) }

// creates matches an open that makes a file with these bits. Without the flag, the mode argument is garbage.
func creates(flagsIndex uint, flag, modeBits uint64) []rspec.LinuxSeccompArg {
	return append(hasBits(flagsIndex, flag), hasBits(flagsIndex+1, modeBits)...)
}

// isInt compares the low half alone. The kernel ignores the high half of an
// int, so a full comparison could be dodged by setting it (CVE-2019-10063).
func isInt(index uint, value uint64) []rspec.LinuxSeccompArg {
	return isMasked(index, 0xffffffff, value)
}

// Profile returns the sandbox's rules for arch as an OCI profile.
func Profile(arch Arch, options Options) *rspec.LinuxSeccomp {
	return profileOf(arch, rulesFor(options), options)
}

func profileOf(arch Arch, rules []rule, options Options) *rspec.LinuxSeccomp {
	profile := &rspec.LinuxSeccomp{
		DefaultAction: rspec.ActAllow,
		Architectures: []rspec.Arch{architectures[arch].oci},
	}
	for _, r := range rules {
		names := slices.DeleteFunc(slices.Clone(r.names), func(name string) bool {
			nr, known := arch.number(name)
			return known && nr == absent
		})
		args := slices.Clone(r.when)
		if slices.Contains(names, "open") || slices.Contains(names, "openat") {
			for i, arg := range args {
				args[i].Value, args[i].ValueTwo = withOpenFlags(arch, arg.Value), withOpenFlags(arch, arg.ValueTwo)
			}
		}
		if len(names) > 0 && (r.unless == nil || !r.unless(options)) {
			profile.Syscalls = append(profile.Syscalls, rspec.LinuxSyscall{
				Names: names, Action: rspec.ActErrno, ErrnoRet: new(r.errno), Args: args,
			})
		}
	}
	return profile
}

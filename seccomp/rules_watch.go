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
	{names: []string{"open"}, when: isMasked(1, oPath, 0)},
	{names: []string{"openat"}, when: isMasked(2, oPath, 0)},
	{names: []string{"utimensat"}, when: isNot(1, 0)},
	// A walk of a tree follows no links, and is spared.
	{names: []string{"newfstatat", "fstatat64"}, when: isMasked(3, atNoFollow|atEmptyPath, 0)},
	{names: []string{"statx"}, when: isMasked(2, atNoFollow|atEmptyPath, 0)},
	{names: []string{"sendto"}, when: isNot(4, 0)},
	{names: []string{
		"openat2", "creat", "truncate", "truncate64", "execve", "execveat", "connect", "bind",
		"chdir", "stat", "stat64",
		"mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat", "link", "linkat",
		"unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2",
		"chmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchownat", "utime", "utimes", "futimesat",
		"setxattr", "lsetxattr", "removexattr", "lremovexattr",
	}},
}

func isObserved(name string) bool {
	return slices.ContainsFunc(observed, func(r rule) bool { return slices.Contains(r.names, name) })
}

// ObservedCalls returns the calls that a filter from Watching traps, and that its listener may let continue.
func ObservedCalls() []string { return namesOf(observed) }

// RefusedCalls returns all other calls that such a filter can trap. Its listener must fail them with EPERM.
func RefusedCalls() []string {
	every := slices.Concat(rulesFor(Options{}), rulesFor(Options{NoNamespaces: &NoNamespaces{}}))
	refusing := slices.DeleteFunc(every, func(r rule) bool { return r.errno != eperm })
	return slices.DeleteFunc(namesOf(refusing), isObserved)
}

func namesOf(rules []rule) []string {
	var names []string
	for _, r := range rules {
		names = append(names, r.names...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Watching returns a filter that refuses what a profile from Profile does, and that traps
// ObservedCalls and the profile's RefusedCalls for a listener. Once the listener has closed,
// the kernel fails every trapped call.
func Watching(arch Arch, profile *rspec.LinuxSeccomp) (Program, error) {
	watching := profileOf(arch, []rule{{
		names: []string{"seccomp"},
		when:  hasBits(1, flagNewListener),
		errno: ebusy,
		why:   "a later listener could let a refused call continue",
	}}, Options{})
	for _, r := range profile.Syscalls {
		// ENOSYS is no denial: it asks a program to try another way. A rule for an observed call stays in
		// the kernel, since the listener tells calls apart by number alone and would let this one continue.
		if *r.ErrnoRet == eperm && !slices.ContainsFunc(r.Names, isObserved) {
			r = trapped(r)
		}
		watching.Syscalls = append(watching.Syscalls, r)
	}
	// These come last, because the first rule that matches decides.
	for _, r := range profileOf(arch, observed, Options{}).Syscalls {
		watching.Syscalls = append(watching.Syscalls, trapped(r))
	}
	return compile(watching, arch)
}

func trapped(r rspec.LinuxSyscall) rspec.LinuxSyscall {
	return rspec.LinuxSyscall{Names: r.Names, Args: r.Args, Action: rspec.ActNotify}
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

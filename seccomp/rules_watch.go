package seccomp

import (
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

const (
	ebusy           = 16
	oPath           = 0o10000000
	flagNewListener = 8
)

// observed are the calls that a listener sees, and then lets go on to the other walls.
var observed = []rule{
	{names: []string{"open"}, when: isMasked(1, oPath, 0)},
	{names: []string{"openat"}, when: isMasked(2, oPath, 0)},
	{names: []string{"utimensat"}, when: isNot(1, 0)},
	{names: []string{"sendto"}, when: isNot(4, 0)},
	{names: []string{
		"openat2", "creat", "truncate", "truncate64", "execve", "execveat", "connect", "bind",
		"mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat", "link", "linkat",
		"unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2",
		"chmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchownat", "utime", "utimes", "futimesat",
		"setxattr", "lsetxattr", "removexattr", "lremovexattr",
	}},
}

// Observed reports whether a listener may let a call go on. It must fail every
// other one that it gets, with EPERM.
func Observed(name string) bool {
	return slices.ContainsFunc(observed, func(r rule) bool { return slices.Contains(r.names, name) })
}

// Watching returns a filter that refuses what a sandbox's Profile does, and that has a
// listener. The kernel itself refuses whatever that could let go on, and with no
// listener it fails each call that one would get.
func Watching(arch Arch, profile *rspec.LinuxSeccomp) (Program, error) {
	watching := profileOf(arch, []rule{{
		names: []string{"seccomp"}, when: hasBits(1, flagNewListener), errno: ebusy, why: "a later listener could let a refused call go on",
	}}, Options{})
	for _, r := range profile.Syscalls {
		// ENOSYS asks a program to try another way, and is no denial.
		if *r.ErrnoRet == eperm && !slices.ContainsFunc(r.Names, Observed) {
			r.Action, r.ErrnoRet = rspec.ActNotify, nil
		}
		watching.Syscalls = append(watching.Syscalls, r)
	}
	for _, r := range profileOf(arch, observed, Options{}).Syscalls {
		r.Action, r.ErrnoRet = rspec.ActNotify, nil
		watching.Syscalls = append(watching.Syscalls, r)
	}
	return compile(watching, arch)
}

// LiftedBy returns the options, of Ptrace and Userns, that allow a refused call.
func LiftedBy(name string) (o Options) {
	for _, r := range denied {
		if r.unless != nil && slices.Contains(r.names, name) {
			return Options{Ptrace: r.unless(Options{Ptrace: true}), Userns: r.unless(Options{Userns: true})}
		}
	}
	return o
}

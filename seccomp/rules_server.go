package seccomp

import rspec "github.com/opencontainers/runtime-spec/specs-go"

const (
	prioUser    = 2
	ioprioUser  = 3
	fSetSig     = 10
	sigKill     = 9
	sigStop     = 19
	inheritedBy = "later commands would inherit it"
)

// A Server is the process that starts a named sandbox's commands, one after another.
type Server struct {
	// Process and Thread are its ids as commands see them. Thread is the one that starts them.
	Process, Thread int
	// Killable says that it is not a PID 1, which the kernel protects from its own namespace's signals.
	Killable bool
}

// ProtectServer returns a profile that keeps one command from harming the next through
// their server, which has their uid and their Landlock domain.
func ProtectServer(arch Arch, server Server) *rspec.LinuxSeccomp {
	var rules []rule
	refuse := func(when []rspec.LinuxSeccompArg, why string, names ...string) {
		rules = append(rules, rule{names: names, when: when, errno: eperm, why: why})
	}
	refuse(append(isNot(0, 0), isNot(2, 0)...), "any thread's id leads to the server's limits", "prlimit64")
	refuse(isInt(0, prioUser), inheritedBy, "setpriority")
	refuse(isInt(0, ioprioUser), inheritedBy, "ioprio_set")
	for _, id := range []uint64{uint64(server.Process), uint64(server.Thread)} {
		refuse(isInt(1, id), inheritedBy, "setpriority", "ioprio_set")
		refuse(isInt(0, id), inheritedBy, "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler")
		if server.Killable {
			refuse(isInt(0, id), "it would end the sandbox",
				"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
		}
	}
	if server.Killable {
		const why = "a filter cannot tell whom it would reach"
		rules = append(rules, rule{names: []string{"pidfd_send_signal"}, errno: enosys, why: why})
		refuse(append(isInt(1, fSetSig), isInt(2, sigKill)...), why, "fcntl", "fcntl64")
		refuse(append(isInt(1, fSetSig), isInt(2, sigStop)...), why, "fcntl", "fcntl64")
	}
	return profileOf(arch, rules, Options{})
}

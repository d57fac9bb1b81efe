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

// A Server is the process that starts a sandbox's commands, one after another.
type Server struct {
	// Process and Thread are its ids as commands see them. Thread starts them.
	Process, Thread int
	// Killable says that it is no PID 1, which the kernel spares.
	Killable bool
}

// ProtectServer returns a profile that keeps one command from spoiling the next through
// their server, which has their uid and their Landlock domain.
func ProtectServer(arch Arch, server Server) *rspec.LinuxSeccomp {
	rules := []rule{
		{names: []string{"prlimit64"}, when: append(isNot(0, 0), isNot(2, 0)...), errno: eperm, why: "any thread's id leads to the server's limits"},
		{names: []string{"setpriority"}, when: isInt(0, prioUser), errno: eperm, why: inheritedBy},
		{names: []string{"ioprio_set"}, when: isInt(0, ioprioUser), errno: eperm, why: inheritedBy},
	}
	for _, id := range []uint64{uint64(server.Process), uint64(server.Thread)} {
		rules = append(rules,
			rule{names: []string{"setpriority", "ioprio_set"}, when: isInt(1, id), errno: eperm, why: inheritedBy},
			rule{names: []string{"sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"}, when: isInt(0, id), errno: eperm, why: inheritedBy})
		if server.Killable {
			names := []string{"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}
			rules = append(rules, rule{names: names, when: isInt(0, id), errno: eperm, why: "it would end the sandbox"})
		}
	}
	if server.Killable {
		const why = "a filter cannot tell whom it would reach"
		rules = append(rules,
			rule{names: []string{"pidfd_send_signal"}, errno: enosys, why: why},
			rule{names: []string{"fcntl", "fcntl64"}, when: append(isInt(1, fSetSig), isInt(2, sigKill)...), errno: eperm, why: why},
			rule{names: []string{"fcntl", "fcntl64"}, when: append(isInt(1, fSetSig), isInt(2, sigStop)...), errno: eperm, why: why})
	}
	return profileOf(arch, rules, Options{})
}

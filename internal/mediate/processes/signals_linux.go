package processes

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// SignalHandler lets a signal go only to processes in tree. Each call names its target in a register, which no
// other thread can change, so it may continue. As with kill itself, an id may be used again meanwhile.
func SignalHandler(tree Tree) notify.Handler {
	return notify.Handler{
		Calls: []string{"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "fcntl"},
		Handle: func(call notify.Call) notify.Answer {
			target := int(int32(call.Args[0]))
			if call.Name == "fcntl" {
				target = int(int32(call.Args[2]))
			}
			switch {
			case call.Name == "fcntl" && (target == 0 || int32(call.Args[1]) != unix.F_SETOWN):
				return notify.Continue()
			case call.Name == "kill" && target == -1:
				return notify.Result(tree.signalAll(call))
			case call.Name == "kill" && target == 0:
				return tree.checkGroup(Stat(call.PID).Group)
			case target < 0:
				return tree.checkGroup(-target)
			default:
				return answerFor(tree.Has(target), Stat(target) != Status{})
			}
		},
	}
}

func answerFor(isOwn, exists bool) notify.Answer {
	switch {
	case isOwn:
		return notify.Continue()
	case exists:
		return notify.Result(unix.EPERM)
	default:
		return notify.Result(unix.ESRCH)
	}
}

// all lists the host's processes.
func all() (pids []int) {
	entries, _ := os.ReadDir("/proc") // What was read before an error still counts.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// checkGroup lets a signal go to a process group only if all its members are in t.
func (t Tree) checkGroup(group int) notify.Answer {
	isOwn, exists := true, false
	for _, pid := range all() {
		if Stat(pid).Group == group {
			exists = true
			isOwn = isOwn && t.Has(pid)
		}
	}
	return answerFor(isOwn && exists, exists)
}

// signalAll performs kill(-1), which spares the caller's own process.
func (t Tree) signalAll(call notify.Call) error {
	caller := Read(call.PID, "status").Number("Tgid", 10)
	err := error(unix.ESRCH)
	for _, pid := range all() {
		if pid != caller && t.Has(pid) && unix.Kill(pid, unix.Signal(int32(call.Args[1]))) == nil {
			err = nil
		}
	}
	return err
}

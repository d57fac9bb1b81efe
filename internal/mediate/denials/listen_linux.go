package denials

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// A watcher looks at one trapped call at a time.
type watcher struct {
	Sandbox
	recorder Recorder
	// seesAll says that denials were asked for.
	seesAll bool
	// root is the sandbox's root, or nil until a call needs it.
	root *os.File
	// hasReadMemory says that the memory of some process could be read.
	hasReadMemory bool
	sockets
	// probed says, for each closed directory that has a denial, whether all of those were looks for missing names.
	probed map[string]bool

	// These describe the current call. plan is set only for an observed one.
	call notify.Call
	plan *plan.Plan
}

// Handlers returns those that report the denials of a filter with these traps. They come before any other.
func Handlers(sandbox Sandbox, traps seccomp.Traps, recorder Recorder) []notify.Handler {
	w := &watcher{Sandbox: sandbox, recorder: recorder, seesAll: traps.Denials, probed: map[string]bool{}}
	checks := map[string]func(){"connect": w.checkConnectByTCP}
	if traps.Denials {
		checks = w.checks()
	}
	observe := func(call notify.Call) notify.Answer {
		w.call = call
		w.plan = w.Plan()
		checks[call.Name]()
		return notify.Continue()
	}
	return []notify.Handler{
		{Calls: slices.Collect(maps.Keys(checks)), Handle: observe},
		{Calls: traps.RefusedCalls(), Handle: w.refuse},
	}
}

// refuse records and fails a call that the sandbox's seccomp profile forbids.
func (w *watcher) refuse(call notify.Call) notify.Answer {
	w.call = call
	lifted := seccomp.LiftedBy(call.Name)
	family := int32(call.Args[0])
	switch {
	case !w.seesAll && !w.isNeeded():
	case call.Name == "socket" && (family == unix.AF_INET || family == unix.AF_INET6):
		w.record(report.Connect, "network", "--net", "host")
	case call.Name == "socket" && (family == unix.AF_UNIX || family == unix.AF_NETLINK):
		// The C library tries these at every look-up of a name, and works without them.
	case lifted.Ptrace:
		w.record(report.Syscall, call.Name, "--allow-ptrace")
	case lifted.Userns:
		w.record(report.Syscall, call.Name, "--allow-userns")
	default:
		w.record(report.Syscall, call.Name)
	}
	return notify.Result(unix.EPERM)
}

// isNeeded reports whether a program that makes the current, forbidden call will hardly do without it.
// Cordon itself has another backend to fall back on.
func (w *watcher) isNeeded() bool {
	// A file that cannot be seen is the same as no other.
	caller, _ := os.Stat(w.call.ProcPath("exe"))
	own, _ := os.Stat("/proc/self/exe")
	isCordon := w.program() == "cordon" || os.SameFile(caller, own)
	return slices.Contains([]string{"ptrace", "clone", "unshare"}, w.call.Name) && !isCordon
}

// record reports a denial of the current call. allow is the flag that would lift it, with its value.
func (w *watcher) record(op report.Op, target string, allow ...string) {
	readsOwnHome := op == report.Read && w.plan.Rules.At(target).Access == plan.OwnHome
	if (op == report.Write || readsOwnHome) && w.isKnownNoise(target) {
		return
	}
	if op == report.Write {
		w.retractProbes(target)
	}
	allow = w.complete(target, allow)
	var caution string
	for flag := range slices.Chunk(allow, 2) {
		caution = cmp.Or(caution, w.caution(flag))
	}
	w.recorder.Denied(w.mark(), report.Denial{Op: op, Target: target, Allow: allow, Caution: caution})
}

// mark returns that of the calling process.
func (w *watcher) mark() uint64 {
	var mark unix.Rlimit
	if w.Named {
		// If the process is gone, the mark stays zero, which is no command's.
		_ = unix.Prlimit(w.call.PID, unix.RLIMIT_LOCKS, nil, &mark)
	}
	return mark.Cur
}

// caution says what a user would give up with the flags in allow, if that is a key or a guard.
func (w *watcher) caution(allow []string) string {
	switch allow[0] {
	case "--read", "--write":
		return w.plan.Caution(filepath.Clean(allow[1]), allow[0] == "--write")
	case "--unguard":
		return "that lifts the guards on what the host runs from there"
	case "--allow-ssh-agent":
		return "that lets the command sign with your SSH keys"
	case "--allow-gpg-agent":
		return "that lets the command sign and decrypt with your GPG keys"
	default:
		return ""
	}
}

// read returns as much of the target's memory as can be read, up to size bytes.
func (w *watcher) read(address uint64, size int) []byte {
	if size == 0 {
		return nil
	}
	data, err := w.call.Read(address, min(size, unix.PathMax))
	w.noteRead(err)
	return data
}

// readString returns "" if no string can be read at address.
func (w *watcher) readString(address uint64) string {
	text, err := w.call.ReadString(address)
	w.noteRead(err)
	return text
}

// noteRead tells the recorder whether this host lets memory be read. One success settles that:
// later refusals come from processes that have made themselves undumpable, as ssh-agent does.
func (w *watcher) noteRead(err error) {
	switch {
	case w.hasReadMemory, !w.seesAll:
	case err == nil:
		w.hasReadMemory = true
		w.recorder.SetUnavailable(nil)
	case errors.Is(err, os.ErrPermission):
		w.recorder.SetUnavailable(fmt.Errorf("this host keeps cordon from reading its commands' memory (%w)", err))
	}
}

package nsinit

// #cgo CFLAGS: -Wall
// #include "early_linux.h"
import "C"

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// lastStandardSignal is the highest signal that is not real-time.
const lastStandardSignal = 31

// CallerVariable returns the environment entry that makes PID 1 give up its capabilities and become
// uid and gid, in a user namespace of its own.
func CallerVariable(uid, gid uint32) string {
	return fmt.Sprintf("%s=%d %d", C.CORDON_IDS_VARIABLE, uid, gid)
}

// IgnoredSignals lists the signals that were ignored when this process started,
// as under nohup. The Go runtime forgets most of them.
func IgnoredSignals() []syscall.Signal {
	var ignored []syscall.Signal
	for number := 1; number <= lastStandardSignal; number++ {
		if C.cordon_ignored_signals&(1<<number) != 0 {
			ignored = append(ignored, syscall.Signal(number))
		}
	}
	return ignored
}

// earlyError says why the C constructor did not make this process the caller, if it did not.
func earlyError() error {
	if _, asked := os.LookupEnv(C.CORDON_IDS_VARIABLE); !asked {
		return fmt.Errorf("%s is started by cordon itself", role.Init)
	}
	if C.cordon_failed_step == nil {
		return nil
	}
	err := fmt.Errorf("%s: %w", C.GoString(C.cordon_failed_step), syscall.Errno(C.cordon_failed_errno))
	return private.Because(private.CauseNamespaces, err)
}

// watchChildren returns an eventfd that each SIGCHLD makes readable. Package os/signal
// would pass the signal through two more threads.
func watchChildren() (int, error) {
	fd, err := C.cordon_watch_children()
	if fd < 0 {
		return 0, os.NewSyscallError("watch for children", err)
	}
	return int(fd), nil
}

// protectSelf keeps commands, which have this process's uid, from signalling it to death or reading
// its memory. It also gives the process its role's name.
//
// Go's handlers would end the process on a signal. So could the default action: the kernel spares
// PID 1 only while its main thread does not block the signal.
func protectSelf(roleName string) error {
	// Go must hear of this too, or it would reset these signals in each child that it forks.
	var signals []os.Signal
	for _, number := range droppedSignals() {
		signals = append(signals, number)
	}
	signal.Ignore(signals...)
	C.cordon_drop_reserved_signals()
	setDispositions(nil)
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	return role.NameProcess(roleName)
}

// droppedSignals lists the standard signals but SIGCHLD and SIGURG, whose handlers are needed for
// reaping and by Go's scheduler.
func droppedSignals() []syscall.Signal {
	signals := make([]syscall.Signal, 0, lastStandardSignal)
	for number := syscall.Signal(1); number <= lastStandardSignal; number++ {
		if number != syscall.SIGCHLD && number != syscall.SIGURG {
			signals = append(signals, number)
		}
	}
	return signals
}

// ignoredNow is the list that setDispositions was last given.
var ignoredNow []syscall.Signal

// ignoreInChildren sets which signals the next command finds ignored. Mostly nothing needs to change.
func ignoreInChildren(ignored []syscall.Signal) {
	if !slices.Equal(ignored, ignoredNow) {
		setDispositions(ignored)
	}
}

// setDispositions makes each of droppedSignals do nothing in this process. A child finds those in
// ignored ignored, and the others at their default action.
func setDispositions(ignored []syscall.Signal) {
	ignoredNow = ignored
	for _, number := range droppedSignals() {
		var ignore C.int
		if slices.Contains(ignored, number) {
			ignore = 1
		}
		C.cordon_set_ignored(C.int(number), ignore)
	}
}

package nsinit

// #cgo CFLAGS: -Wall
// #include "early_linux.h"
import "C"

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// lastStandardSignal ends the signals that are not real-time.
const lastStandardSignal = 31

// CallerVariable returns the entry of the environment that has PID 1 give up
// its capabilities and become uid and gid, in a user namespace of its own.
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

// earlyError says why this process did not become the caller, if it did not.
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

// watchChildren returns an eventfd that stands for SIGCHLD. Package os/signal
// would pass each through two more threads.
func watchChildren() (int, error) {
	fd, err := C.cordon_watch_children()
	if fd < 0 {
		return 0, os.NewSyscallError("watch for children", err)
	}
	return int(fd), nil
}

// dropSignals makes every signal that a command can send harmless.
func dropSignals() {
	C.cordon_drop_reserved_signals()
	setSignals(nil)
}

// ignoredNow is the list that setSignals was given last.
var ignoredNow []syscall.Signal

// resetSignals spares most commands the thirty calls of setSignals.
func resetSignals(ignored []syscall.Signal) {
	if !slices.Equal(ignored, ignoredNow) {
		setSignals(ignored)
	}
}

// setSignals drops what a command sends to PID 1, and sets which signals the
// next command finds ignored. Go's handlers would end the process, and so would
// the default action: the kernel spares PID 1 only while its main thread does
// not block the signal. SIGCHLD and SIGURG keep their handlers, which the
// reaper and Go's scheduler need.
func setSignals(ignored []syscall.Signal) {
	ignoredNow = ignored
	for number := syscall.Signal(1); number <= lastStandardSignal; number++ {
		if number == syscall.SIGCHLD || number == syscall.SIGURG {
			continue
		}
		var ignore C.int
		if slices.Contains(ignored, number) {
			ignore = 1
		}
		C.cordon_set_ignored(C.int(number), ignore)
	}
}

package role

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// NameProcess has ps and top show a role, in place of the descriptor's number
// that the process was started through. It names the calling thread, and its children.
func NameProcess(role string) error {
	name, err := unix.BytePtrFromString(role)
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(name)), 0); errno != 0 {
		return errno
	}
	return nil
}

// Start starts cordon again, and returns its end of their socket. It sets no
// parent-death signal, which would follow one thread: a role watches its socket.
// A session of its own keeps it out of signals to the caller's group.
func Start(role string, attributes *syscall.SysProcAttr) (pid int, conn *private.Conn, err error) {
	if o := takeOffer(role, attributes.Cloneflags); o != nil {
		return o.pid, private.NewConn(o.socket), nil
	}
	threads := "GOMAXPROCS=1"
	if role == Keeper {
		threads = "GOMAXPROCS=2" // it mounts while libcontainer starts
	}
	conn, far, err := private.Pair()
	if err != nil {
		return 0, nil, err
	}
	defer far.Close()
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(null)
		attributes.Setsid = true
		// os.StartProcess would first fork once more, to see whether pidfds work.
		pid, err = syscall.ForkExec("/proc/self/exe", []string{role}, &syscall.ProcAttr{
			Dir:   "/",
			Env:   []string{threads},
			Files: []uintptr{uintptr(null), uintptr(null), uintptr(unix.Stderr), far.Fd()},
			Sys:   attributes,
		})
	}
	if err == nil {
		DropOffer()
		return pid, conn, nil
	}
	conn.Close()
	if errors.Is(err, unix.ENOENT) {
		return 0, nil, errors.New("cordon needs /proc/self/exe and /dev/null; mount /proc and /dev")
	}
	return 0, nil, fmt.Errorf("start %s: %w", role, err)
}

// Wait reaps a role's process, and reports whether it ended in good order.
// A stopped one is continued, or it would hold up the end of its sandbox.
func Wait(pid int) (orderly bool) {
	for {
		var status unix.WaitStatus
		switch _, err := unix.Wait4(pid, &status, unix.WUNTRACED, nil); {
		case errors.Is(err, unix.EINTR):
		case err == nil && status.Stopped():
			_ = unix.Kill(pid, unix.SIGCONT) // it is not reaped yet, so this cannot fail
		default:
			return err == nil && status.Exited() && status.ExitStatus() == 0
		}
	}
}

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

// NameProcess has ps and top show a role, in place of the number of the descriptor that the
// process was started through. It names the calling thread, and its children.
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

// Start starts cordon again in a role, and returns this end of a socket to it. It sets no parent-death
// signal, which would follow one thread of the caller: a role watches its socket instead.
func Start(role string, attributes *syscall.SysProcAttr) (pid int, conn *private.Conn, err error) {
	if o := takeOffer(role, attributes.Cloneflags); o != nil {
		return o.pid, private.NewConn(o.socket), nil
	}
	conn, far, err := private.Pair()
	if err != nil {
		return 0, nil, err
	}
	defer far.Close()
	pid, err = forkExec(role, far, attributes)
	if err != nil {
		conn.Close()
		if errors.Is(err, unix.ENOENT) {
			return 0, nil, errors.New("cordon needs /proc/self/exe and /dev/null; mount /proc and /dev")
		}
		return 0, nil, fmt.Errorf("start %s: %w", role, err)
	}
	DropOffer()
	return pid, conn, nil
}

func forkExec(role string, socket *os.File, attributes *syscall.SysProcAttr) (pid int, err error) {
	processors := "GOMAXPROCS=1"
	if role == Keeper {
		processors = "GOMAXPROCS=2" // The keeper mounts while libcontainer starts.
	}
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(null)
	// In a session of its own, it gets no signal that is sent to the caller's process group.
	attributes.Setsid = true
	// os.StartProcess would first fork once more, to see whether pidfds work.
	return syscall.ForkExec("/proc/self/exe", []string{role}, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{processors},
		Files: []uintptr{uintptr(null), uintptr(null), uintptr(unix.Stderr), socket.Fd()},
		Sys:   attributes,
	})
}

// Wait reaps a role's process, and reports whether it exited with status 0.
// A stopped one is continued, or it would hold up the end of its sandbox.
func Wait(pid int) (orderly bool) {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(pid, &status, unix.WUNTRACED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && status.Stopped():
			_ = unix.Kill(pid, unix.SIGCONT) // It is not reaped yet, so this cannot fail.
		default:
			return err == nil && status.Exited() && status.ExitStatus() == 0
		}
	}
}

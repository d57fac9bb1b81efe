package denials

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// From linux/seccomp.h.
type (
	notification struct {
		id         uint64
		pid, flags uint32
		number     int32
		arch       uint32
		ip         uint64
		args       [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// A watcher judges one call at a time.
type watcher struct {
	Sandbox
	recorder Recorder
	// root is the sandbox's, once a process has shown the way to it.
	root int
	// sighted says that some process's memory could be read.
	sighted bool
	buffer  [unix.PathMax]byte
	sockets

	// call is the one being judged, under plan.
	call notification
	plan *plan.Plan
}

// Listen takes over a listener, and serves it until its last process has ended.
func Listen(listener *os.File, sandbox Sandbox, recorder Recorder) {
	defer listener.Close()
	arch, _ := seccomp.ParseArch(runtime.GOARCH) // there would be no filter without it
	fd, names := listener.Fd(), arch.Names()
	observed := map[int32]bool{}
	for number, name := range names {
		observed[number] = seccomp.Observed(name)
	}
	// From Linux 6.6, the two then take turns on one processor.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	w := &watcher{Sandbox: sandbox, recorder: recorder, root: -1}
	defer func() { unix.Close(w.root) }()
	for {
		w.call = notification{}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&w.call)))
		if errno == unix.EINTR || errno == unix.ENOENT && hasUsers(fd) {
			continue
		} else if errno != 0 {
			return
		}
		answer := response{id: w.call.id, errno: -int32(unix.EPERM)}
		if w.plan = w.Plan(); observed[w.call.number] {
			answer.errno, answer.flags = 0, unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
			w.judge(names[w.call.number])
		} else {
			w.refused(names[w.call.number])
		}
		_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer))) // it may have been killed
	}
}

func hasUsers(listener uintptr) bool {
	state := []unix.PollFd{{Fd: int32(listener)}}
	_, _ = unix.Poll(state, 0) // then the next try tells
	return state[0].Revents&unix.POLLHUP == 0
}

func (w *watcher) deny(op report.Op, target string, allow ...string) {
	if op == report.Write && w.isHabit(target) {
		return
	}
	var mark unix.Rlimit
	if w.Named {
		_ = unix.Prlimit(int(w.call.pid), unix.RLIMIT_LOCKS, nil, &mark) // then it is no command's
	}
	w.recorder.Denied(mark.Cur, report.Denial{Op: op, Target: target, Allow: allow})
}

// refused records a call that the filter forbids.
func (w *watcher) refused(name string) {
	switch lifted, family := seccomp.LiftedBy(name), int32(w.call.args[0]); {
	case name == "socket" && (family == unix.AF_INET || family == unix.AF_INET6):
		w.deny(report.Connect, "network", "--net", "host")
	case name == "socket" && (family == unix.AF_UNIX || family == unix.AF_NETLINK):
		// The C library tries these at every look-up of a name, and does without.
	case lifted.Ptrace:
		w.deny(report.Syscall, name, "--allow-ptrace")
	case lifted.Userns:
		w.deny(report.Syscall, name, "--allow-userns")
	default:
		w.deny(report.Syscall, name)
	}
}

// read returns up to size bytes of the caller's memory, which last until the next read.
func (w *watcher) read(address uint64, size int) []byte {
	local := unix.Iovec{Base: &w.buffer[0]}
	local.SetLen(size)
	// It stops short at a page that is not mapped.
	n, err := unix.ProcessVMReadv(int(w.call.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		var memory *os.File
		if memory, err = os.Open(w.inProc("mem")); err == nil {
			n, _ = memory.ReadAt(w.buffer[:size], int64(address))
			memory.Close()
		}
	}
	// One process may have closed itself, as ssh-agent does.
	if closed := errors.Is(err, os.ErrPermission); !w.sighted && closed {
		w.recorder.SetUnavailable(fmt.Errorf("this host keeps cordon from reading its commands' memory (%w)", err))
	} else if !w.sighted && n > 0 {
		w.sighted = true
		w.recorder.SetUnavailable(nil)
	}
	return w.buffer[:max(n, 0)]
}

// readString returns "" if there is none.
func (w *watcher) readString(address uint64) string {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, ended := bytes.Cut(w.read(address, size), []byte{0}); ended {
			return string(text)
		}
	}
	return ""
}

func (w *watcher) inProc(name string) string { return fmt.Sprintf("/proc/%d/%s", w.call.pid, name) }

package notify

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp"
)

// These are struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd of linux/seccomp.h.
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
	addition struct {
		id                                 uint64
		flags, source, target, targetFlags uint32
	}
)

// Serve answers the listener's calls until no process is left under its filter. A call goes to each handler
// that declared it, in their order, until one does not let it continue. A call that none declared fails with
// EPERM. The filter must trap only calls of this program's architecture, as those of package seccomp do.
//
// Handlers run on one thread, which ends with the goroutine. Serve closes the listener, after which the
// kernel fails every trapped call with ENOSYS.
func Serve(listener *os.File, handlers []Handler) error {
	var waiting sync.WaitGroup
	defer listener.Close()
	defer waiting.Wait()
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	names := arch.Names()
	routes := map[string][]Handler{}
	for _, handler := range handlers {
		for _, name := range handler.Calls {
			routes[name] = append(routes[name], handler)
		}
	}
	takeThread()
	fd := listener.Fd()
	// This makes a round trip much cheaper, by running both sides on one processor. It needs Linux 6.6.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS,
		unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var received notification // The kernel requires it to be zeroed.
		switch errno := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&received)); {
		case errno == unix.ENOENT && !hasTargets(fd):
			return nil
		case errno == unix.ENOENT, errno == unix.EINTR:
			continue // A signal interrupted the target's call, or this one.
		case errno != 0:
			return fmt.Errorf("receive a trapped system call: %w", errno)
		}
		call := Call{Name: names[received.number], Args: received.args, PID: int(received.pid)}
		call.id, call.listener = received.id, fd
		answer := handle(call, routes[call.Name])
		if answer.kind != waits {
			call.send(answer)
			continue
		}
		waiting.Go(func() {
			takeThread()
			call.send(answer.later())
		})
	}
}

func handle(call Call, handlers []Handler) Answer {
	if len(handlers) == 0 {
		return Result(unix.EPERM)
	}
	for i, handler := range handlers {
		answer := handler.Handle(call)
		if answer.kind == refuses && i+1 < len(handlers) {
			handle(call, handlers[i+1:])
		}
		if !answer.Continues() {
			return answer
		}
	}
	return Continue()
}

// takeThread gives the goroutine a thread of its own, on which no signal interrupts a call. An interrupted
// SECCOMP_IOCTL_NOTIF_ADDFD would leave the target with an answer, but with no descriptor.
func takeThread() {
	runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
	var blocked unix.Sigset_t
	blocked.Val[0] = 1<<31 - 1 // The signals above these are the C library's.
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL} {
		blocked.Val[0] &^= 1 << (fault - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, nil) // It fails only for a wrong first argument.
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
	return errno
}

func (c Call) send(answer Answer) {
	reply := response{id: c.id, value: answer.value, errno: -int32(answer.errno)}
	switch answer.kind {
	case continues:
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case returnsDescriptor:
		defer unix.Close(int(answer.value))
		errno := c.addDescriptor(int(answer.value), 0, answer.closeOnExec, unix.SECCOMP_ADDFD_FLAG_SEND)
		if errno == 0 {
			return
		}
		reply = response{id: c.id, errno: -int32(errno)} // The target may have no descriptor left.
	case refuses, returns, waits:
	}
	// This fails if the target was killed meanwhile, and then nobody waits for the answer.
	_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND,
		uintptr(unsafe.Pointer(&reply)))
}

// ReplaceDescriptor makes the target's descriptor number a copy of fd, as dup2 would.
func (c Call) ReplaceDescriptor(number, fd int, closeOnExec bool) error {
	if errno := c.addDescriptor(fd, number, closeOnExec, unix.SECCOMP_ADDFD_FLAG_SETFD); errno != 0 {
		return errno
	}
	return nil
}

func (c Call) addDescriptor(fd, number int, closeOnExec bool, flags uint32) unix.Errno {
	request := addition{id: c.id, flags: flags, source: uint32(fd), target: uint32(number)}
	if closeOnExec {
		request.targetFlags = unix.O_CLOEXEC
	}
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// hasTargets reports whether any process is still under the listener's filter.
func hasTargets(listener uintptr) bool {
	state := []unix.PollFd{{Fd: int32(listener)}}
	_, _ = unix.Poll(state, 0) // After a failure, the caller receives again and comes back.
	return state[0].Revents&unix.POLLHUP == 0
}

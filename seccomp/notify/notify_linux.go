package notify

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp"
)

// A Call is a trapped system call. The thread that made it, the target, waits for the answer.
type Call struct {
	Name string
	Args [6]uint64
	// PID is the target's thread id in this process's PID namespace.
	PID int
}

// ProcPath returns the path of an entry in the target's directory in /proc.
func (c Call) ProcPath(name string) string { return fmt.Sprintf("/proc/%d/%s", c.PID, name) }

// An Observer looks at calls, which then always continue in the kernel. So it may declare only
// calls that the sandbox allows, or that another mechanism restricts.
type Observer struct {
	Calls   []string
	Observe func(Call, *Memory)
}

// A Decider answers calls in the kernel's place: they never run.
type Decider struct {
	Calls []string
	// Decide returns the call's result. The value counts only if errno is zero.
	Decide func(Call) (value int64, errno unix.Errno)
}

// Handlers are all that serve one listener. No two may declare the same call.
// A name that this architecture lacks is ignored.
type Handlers struct {
	Observers []Observer
	Deciders  []Decider
}

// These are struct seccomp_notif and struct seccomp_notif_resp of linux/seccomp.h.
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

// Serve answers the listener's calls, one at a time, until no process is left under its filter.
// A call that no handler declared fails with EPERM. The filter must trap only calls of this
// program's architecture, as those of package seccomp do.
//
// Serve closes the listener, after which the kernel fails every trapped call with ENOSYS.
func Serve(listener *os.File, handlers Handlers) error {
	defer listener.Close()
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	routes, err := handlers.routes()
	if err != nil {
		return err
	}
	names := arch.Names()
	fd := listener.Fd()
	// This makes a round trip much cheaper, by running both sides on one processor. It needs Linux 6.6.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS,
		unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var received notification // The kernel requires it to be zeroed.
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV,
			uintptr(unsafe.Pointer(&received)))
		switch {
		case errno == unix.ENOENT && !hasTargets(fd):
			return nil
		case errno == unix.ENOENT, errno == unix.EINTR:
			continue // A signal interrupted the target's call, or this one.
		case errno != 0:
			return fmt.Errorf("receive a trapped system call: %w", errno)
		}
		call := Call{Name: names[received.number], Args: received.args, PID: int(received.pid)}
		answer := response{errno: -int32(unix.EPERM)}
		if handle, declared := routes[call.Name]; declared {
			answer = handle(call)
		}
		answer.id = received.id
		// This fails if the target was killed meanwhile, and then nobody waits for the answer.
		_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

// routes maps each declared call to the function that answers it.
func (h Handlers) routes() (map[string]func(Call) response, error) {
	routes := map[string]func(Call) response{}
	declare := func(names []string, handle func(Call) response) error {
		for _, name := range names {
			if routes[name] != nil {
				return fmt.Errorf("the system call %s has two handlers", name)
			}
			routes[name] = handle
		}
		return nil
	}
	memory := &Memory{}
	for _, observer := range h.Observers {
		err := declare(observer.Calls, func(call Call) response {
			memory.call = call
			observer.Observe(call, memory)
			return response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, decider := range h.Deciders {
		err := declare(decider.Calls, func(call Call) response {
			value, errno := decider.Decide(call)
			return response{value: value, errno: -int32(errno)}
		})
		if err != nil {
			return nil, err
		}
	}
	return routes, nil
}

// hasTargets reports whether any process is still under the listener's filter.
func hasTargets(listener uintptr) bool {
	state := []unix.PollFd{{Fd: int32(listener)}}
	_, _ = unix.Poll(state, 0) // After a failure, the caller receives again and comes back.
	return state[0].Revents&unix.POLLHUP == 0
}

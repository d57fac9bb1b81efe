package seccomp

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Load puts every thread of this process, and all that they start, under the
// filter. It cannot be undone. The calling thread needs no_new_privs.
func (p Program) Load() error {
	thread, err := p.load(unix.SECCOMP_FILTER_FLAG_TSYNC)
	if thread != 0 {
		return fmt.Errorf("load the seccomp filter: thread %d cannot follow", thread)
	}
	return err
}

// LoadOnThread is Load for the calling thread alone, to which the goroutine must be locked.
func (p Program) LoadOnThread() error {
	_, err := p.load(0)
	return err
}

// LoadListening is LoadOnThread for a filter from Listening, and returns its listener.
func (p Program) LoadListening() (*os.File, error) {
	// From Linux 5.19, this flag keeps a signal from interrupting a call that the listener has received.
	fd, err := p.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		fd, err = p.load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(fd, "listener"), nil
}

func (p Program) load(flags uintptr) (result uintptr, err error) {
	if len(p) == 0 {
		return 0, errors.New("load the seccomp filter: it is empty")
	}
	filter := make([]unix.SockFilter, len(p))
	for i, in := range p {
		filter[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("load the seccomp filter: %w", errno)
	}
	return result, nil
}

// Unavailable says why this process cannot load a filter, if it cannot.
func Unavailable() error {
	// A kernel that supports filters gets as far as reading this null pointer.
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, 0); errno != unix.EFAULT {
		return errno
	}
	return nil
}

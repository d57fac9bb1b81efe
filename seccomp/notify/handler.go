package notify

import (
	"errors"
	"fmt"
	"syscall"
)

// maxRead is PATH_MAX.
const maxRead = 4096

// A Call is a trapped system call. The thread that made it, the target, waits for the answer.
type Call struct {
	Name string
	Args [6]uint64
	// PID is the target's thread id in this process's PID namespace.
	PID int

	id       uint64
	listener uintptr
}

// ProcPath returns the path of an entry in the target's directory in /proc.
func (c Call) ProcPath(name string) string { return fmt.Sprintf("/proc/%d/%s", c.PID, name) }

// A Handler answers some calls. It must not block, since calls are answered one at a time.
type Handler struct {
	// Calls may hold names that this architecture lacks.
	Calls  []string
	Handle func(Call) Answer
}

// An Answer is what becomes of a call.
type Answer struct {
	kind        answerKind
	value       int64
	errno       syscall.Errno
	closeOnExec bool
	later       func() Answer
}

type answerKind int

const (
	continues answerKind = iota
	refuses
	returns
	returnsDescriptor
	waits
)

// Continue passes a call to the next handler that declared it, and after the last one to the kernel.
func Continue() Answer { return Answer{} }

// Continues reports whether a is from Continue.
func (a Answer) Continues() bool { return a.kind == continues }

// Refuse ends a call with errno, once the later handlers have seen it.
func Refuse(errno syscall.Errno) Answer { return Answer{kind: refuses, errno: errno} }

// Return ends a call with a value. The kernel does not run it.
func Return(value int64) Answer { return Answer{kind: returns, value: value} }

// Result ends a call with the errno in err, with EIO if that holds none, or with 0 if err is nil.
func Result(err error) Answer {
	errno, found := errors.AsType[syscall.Errno](err)
	if err != nil && !found {
		errno = syscall.EIO
	}
	return Answer{kind: returns, errno: errno}
}

// ReturnDescriptor gives the target a copy of fd as the call's value, and closes fd.
func ReturnDescriptor(fd int, closeOnExec bool) Answer {
	return Answer{kind: returnsDescriptor, value: int64(fd), closeOnExec: closeOnExec}
}

// Later has answer called on a goroutine of its own, where it may block. It should give up once the Call is not Live.
func Later(answer func() Answer) Answer { return Answer{kind: waits, later: answer} }

package nsinit

// #include <stdlib.h>
// #include "leader_linux.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A leader is a small process that leads the session of one command's terminal,
// as a shell would. If the command led it, its group would be an orphan, which
// Ctrl-Z does not stop, and its end would hang up what it left in the background.
type leader struct {
	pid, reports int
}

// start is syscall.ForkExec through a new leader.
func (l *leader) start(program string, args []string, attributes *syscall.ProcAttr) (pid int, err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	words := cStrings(slices.Concat([]string{program}, args), attributes.Env)
	defer freeStrings(words)
	launch := C.struct_cordon_launch{
		program: words[0], argv: &words[1], envp: &words[len(args)+2], terminal: C.int(attributes.Sys.Ctty), reports: C.int(pipe[1]),
	}
	if attributes.Sys.Foreground {
		launch.foreground = 1
	}
	for i, fd := range attributes.Files {
		launch.streams[i] = C.int(fd)
	}
	forked, err := C.cordon_lead(&launch) //nolint:gocritic // It objects to what cgo generates.
	unix.Close(pipe[1])
	*l = leader{pid: int(forked), reports: pipe[0]}
	if forked < 0 {
		l.release()
		return 0, err
	}
	pid, reported := l.read()
	if pid > 0 {
		return pid, nil
	}
	// Until it is gone, no other leader can take the terminal.
	for _, err = unix.Wait4(l.pid, nil, 0, nil); errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(l.pid, nil, 0, nil)
	}
	if l.release(); !reported {
		return 0, os.ErrProcessDone
	}
	return 0, syscall.Errno(-pid)
}

// read waits for the leader's next report, or its end.
func (l *leader) read() (value int, reported bool) {
	var buffer [4]byte
	for {
		if n, err := unix.Read(l.reports, buffer[:]); !errors.Is(err, unix.EINTR) {
			return int(int32(binary.NativeEndian.Uint32(buffer[:]))), n == len(buffer)
		}
	}
}

func (l *leader) foreground() {
	_ = unix.Kill(l.pid, unix.SIGUSR1) // the command may have ended just now
}

func (l *leader) release() {
	if l.pid != 0 {
		unix.Close(l.reports)
	}
	*l = leader{}
}

// cStrings lays lists out in C's memory, each with a null at its end.
func cStrings(lists ...[]string) []*C.char {
	count := len(lists) + len(slices.Concat(lists...))
	all := unsafe.Slice((**C.char)(C.calloc(C.size_t(count), C.size_t(unsafe.Sizeof(uintptr(0))))), count)[:0]
	for _, list := range lists {
		for _, text := range list {
			all = append(all, C.CString(text))
		}
		all = append(all, nil)
	}
	return all
}

func freeStrings(all []*C.char) {
	for _, text := range all {
		C.free(unsafe.Pointer(text))
	}
	C.free(unsafe.Pointer(&all[0]))
}

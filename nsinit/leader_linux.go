package nsinit

// #include "leader_linux.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A leader is a small process that leads the session of one command's terminal in a named sandbox, as a
// shell would. If the command led the session, its process group would be orphaned, which Ctrl-Z does not
// stop, and its end would hang up what it left in the background. The zero value means no leader.
type leader struct {
	pid int
	// reports is the pipe on which the leader writes what cordon_lead describes.
	reports int
}

// fork returns a forkFunc that goes through a new leader. The leader stays outside the command's cgroup.
func (l *leader) fork(cgroupProcs []*os.File) forkFunc {
	return func(program string, args []string, attributes *syscall.ProcAttr) (int, error) {
		launch, free := newLaunch(program, args, attributes, cgroupProcs)
		defer free()
		return l.start(launch)
	}
}

func (l *leader) start(launch *C.struct_cordon_launch) (pid int, err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	forked, err := C.cordon_lead(launch, C.int(pipe[1]))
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
	// The command did not start. Until this leader is gone, no other can take the terminal.
	l.wait()
	l.release()
	if !reported {
		return 0, os.ErrProcessDone
	}
	return 0, launchError(-pid)
}

func (l *leader) wait() {
	for {
		if _, err := unix.Wait4(l.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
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

// foreground has the leader continue its command in the foreground.
func (l *leader) foreground() {
	_ = unix.Kill(l.pid, unix.SIGUSR1) // The command may have ended just now.
}

func (l *leader) release() {
	if l.pid != 0 {
		unix.Close(l.reports)
	}
	*l = leader{}
}

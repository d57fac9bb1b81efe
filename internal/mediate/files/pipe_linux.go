package files

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/mediate/processes"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// pipePoll is the longest pause between two looks for the other end of a named pipe.
const pipePoll = 20 * time.Millisecond

// openPipe opens one end of a named pipe, which takes until someone opens the other. It polls, since
// a blocked open could not be given up when the caller dies.
func (r *request) openPipe(p *place, flags int) notify.Answer {
	pinned, err := r.pin(p)
	if err != nil {
		return notify.Result(err)
	}
	if !p.is(unix.S_IFIFO) {
		return notify.Result(unix.EAGAIN)
	}
	handle, err := unix.FcntlInt(uintptr(pinned), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return notify.Result(err)
	}
	pipe := &place{dir: -1, file: handle}
	open := func() (int, error) { return openPlace(pipe, flags&^unix.O_CREAT, 0) }
	// This first try has the kernel check the permission, on the thread that has no capabilities.
	fd, err := open()
	isReader := flags&unix.O_ACCMODE == unix.O_RDONLY
	isWaiting := func() bool {
		return errors.Is(err, unix.ENXIO) || err == nil && isReader && p.path != "" && !hasMetWriter(fd)
	}
	if !isWaiting() {
		unix.Close(handle)
		return answerWith(fd, err, flags)
	}
	return notify.Later(func() notify.Answer {
		defer unix.Close(handle)
		for pause := 100 * time.Microsecond; isWaiting(); pause = min(2*pause, pipePoll) {
			if !r.call.Live() || r.isInterrupted() {
				unix.Close(fd)
				return notify.Result(unix.EINTR)
			}
			time.Sleep(pause)
			if !isReader {
				fd, err = open()
			}
		}
		return answerWith(fd, err, flags)
	})
}

// hasMetWriter reports whether a pipe has a writer, or has had one since its reading end was opened.
func hasMetWriter(reader int) bool {
	events := []unix.PollFd{{Fd: int32(reader), Events: unix.POLLIN}}
	if ready, _ := unix.Poll(events, 0); ready > 0 {
		return true
	}
	var spare [2]int
	if err := unix.Pipe2(spare[:], unix.O_CLOEXEC); err != nil {
		return false
	}
	defer unix.Close(spare[0])
	defer unix.Close(spare[1])
	// This takes nothing from the pipe. Without a writer it finds the end, and with one it would wait.
	n, err := unix.Tee(reader, spare[1], 1, unix.SPLICE_F_NONBLOCK)
	return n > 0 || errors.Is(err, unix.EAGAIN)
}

// isInterrupted reports whether a signal that asks the caller to give up waits for the call to end.
func (r *request) isInterrupted() bool {
	const endings = 1<<(unix.SIGHUP-1) | 1<<(unix.SIGINT-1) | 1<<(unix.SIGQUIT-1) | 1<<(unix.SIGALRM-1) |
		1<<(unix.SIGTERM-1)
	status := processes.Read(r.call.PID, "status")
	return (status.Mask("SigPnd")|status.Mask("ShdPnd"))&^status.Mask("SigBlk")&endings != 0
}

package pump

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// newPipe returns a pipe whose reading end takes deadlines, and whose writing end blocks as programs expect.
func newPipe() (from, end *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_ = unix.SetNonblock(fds[0], true) // It cannot fail on a new pipe.
	return os.NewFile(uintptr(fds[0]), "output"), os.NewFile(uintptr(fds[1]), "output"), nil
}

// Finish returns once all that was written so far has been copied. If a process still holds
// the pipe, it returns the reading end, which the caller must drain or close.
func (p *Pump) Finish() (rest *os.File, err error) {
	_ = p.from.SetReadDeadline(time.Now()) // It fails if the copying is over already.
	if err := <-p.copied; !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, err
	}
	hasWriters, err := p.copyWaiting()
	if err != nil || !hasWriters {
		p.from.Close()
		return nil, err
	}
	return p.from, nil
}

// copyWaiting copies what is in the pipe now.
func (p *Pump) copyWaiting() (hasWriters bool, err error) {
	if err := p.from.SetReadDeadline(time.Time{}); err != nil {
		return false, err
	}
	fd := wire.Descriptor(p.from)
	waiting, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
	if err != nil {
		return false, err
	}
	if err := copyPlainly(p.to, io.LimitReader(p.from, int64(waiting))); err != nil {
		return false, err
	}
	state := []unix.PollFd{{Fd: int32(fd)}}
	if _, err := unix.Poll(state, 0); err == nil && state[0].Revents&unix.POLLHUP != 0 {
		return false, copyPlainly(p.to, p.from) // The last writer may have written more just before it ended.
	}
	return true, nil
}

package remote

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// A Pump copies a command's output from a pipe, which what it leaves in the
// background may keep open.
type Pump struct {
	from   *os.File
	to     io.Writer
	copied chan error
}

// NewPump also returns the pipe's end for the command, which the caller closes.
func NewPump(to io.Writer) (p *Pump, end *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_ = unix.SetNonblock(fds[0], true) // it cannot fail on a new pipe
	p = &Pump{from: os.NewFile(uintptr(fds[0]), "output"), to: to, copied: make(chan error, 1)}
	go func() {
		_, err := io.Copy(to, struct{ io.Reader }{p.from})
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			p.from.Close() // after a failed write, the command must not block on its own
		}
		p.copied <- err
	}()
	return p, os.NewFile(uintptr(fds[1]), "output"), nil
}

// Settle returns once all that was written so far has been copied. If more may
// come, it hands over the pipe.
func (p *Pump) Settle() (rest *os.File, err error) {
	_ = p.from.SetReadDeadline(time.Now()) // it is closed if the copying is over
	if err := <-p.copied; !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, err
	}
	fd := wire.Descriptor(p.from)
	waiting, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
	if err = errors.Join(err, p.from.SetReadDeadline(time.Time{})); err == nil && waiting > 0 {
		_, err = io.CopyN(p.to, p.from, int64(waiting))
	}
	state := []unix.PollFd{{Fd: int32(fd)}}
	if _, pollErr := unix.Poll(state, 0); err != nil || pollErr == nil && state[0].Revents&unix.POLLHUP != 0 {
		if err == nil {
			_, err = io.Copy(p.to, p.from) // its last writer may have just ended
		}
		p.from.Close()
		return nil, err
	}
	return p.from, nil
}

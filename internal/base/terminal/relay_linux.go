package terminal

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// Ends are the user's side of a Relay.
type Ends struct {
	// Host is the terminal whose size is followed, and which is made raw.
	Host    *os.File
	In, Out *os.File
	// HostFormats leaves it to Host to turn "\n" into "\r\n".
	HostFormats bool
}

// A Relay copies a pseudo-terminal's output to the user, and while it is
// attached, the user's keys to it.
type Relay struct {
	Ends
	master   *os.File
	masterFD int
	// copied is closed when the copying of output ends. It is nil before Show.
	copied chan struct{}

	// saved holds the modes to restore. It is nil while the relay is detached.
	saved *unix.Termios
	// Closing stopKeys ends the copying of keys, which then closes keysStopped.
	stopKeys    *os.File
	keysStopped chan struct{}

	typedSuspend, typedInterrupt atomic.Bool
}

// NewRelay takes over master.
func NewRelay(master *os.File, ends Ends) (*Relay, error) {
	defer master.Close()
	// The copy is non-blocking, so that Go polls it and a deadline can interrupt it.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, os.NewSyscallError("prepare the terminal", err)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("prepare the terminal", err)
	}
	return &Relay{Ends: ends, master: os.NewFile(uintptr(fd), "terminal"), masterFD: fd}, nil
}

// Show starts to copy the output. A caller that attaches at once should do that first:
// until then, the user's terminal would format the output a second time.
func (r *Relay) Show() {
	r.copied = make(chan struct{})
	go func() {
		defer close(r.copied)
		// With nobody left to read, the command must not block on its output.
		if _, err := io.Copy(r.Out, r.master); err != nil {
			_, _ = io.Copy(io.Discard, r.master)
		}
	}()
}

// Attached reports whether keys are being copied.
func (r *Relay) Attached() bool { return r.saved != nil }

// Attach makes the user's terminal raw, and copies its keys.
func (r *Relay) Attach() error {
	if r.Attached() {
		return nil
	}
	modes, err := getModes(r.Host)
	if err != nil {
		return err
	}
	// Detach leaves a deadline that has passed.
	if err := r.master.SetWriteDeadline(time.Time{}); err != nil {
		return err
	}
	stop, stopKeys, err := os.Pipe()
	if err != nil {
		return err
	}
	if err := setModes(r.Host, raw(*modes, r.HostFormats)); err != nil {
		stop.Close()
		stopKeys.Close()
		return err
	}
	r.saved = modes
	r.stopKeys = stopKeys
	r.keysStopped = make(chan struct{})
	go func() {
		defer close(r.keysStopped)
		defer stop.Close()
		r.copyKeys(stop, modes)
	}()
	return nil
}

// copyKeys polls before each read, so that no read is under way once the shell has the terminal back.
func (r *Relay) copyKeys(stop *os.File, modes *unix.Termios) {
	waiting := []unix.PollFd{{Fd: int32(stop.Fd()), Events: unix.POLLIN}, {Fd: int32(r.In.Fd()), Events: unix.POLLIN}}
	keys := make([]byte, 4096)
	for {
		_, err := unix.Poll(waiting, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || waiting[0].Revents != 0 {
			return
		}
		n, err := r.In.Read(keys)
		if err != nil {
			if waiting[1].Revents&unix.POLLHUP != 0 {
				debugFailure("hanging up the terminal", r.hangUp())
			}
			return
		}
		r.typedSuspend.Store(bytes.IndexByte(keys[:n], modes.Cc[unix.VSUSP]) >= 0)
		r.typedInterrupt.Store(bytes.IndexByte(keys[:n], modes.Cc[unix.VINTR]) >= 0)
		if _, err := r.master.Write(keys[:n]); err != nil {
			return
		}
	}
}

// hangUp ends the pseudo-terminal once the user's has ended, or a command that ignores SIGHUP would wait
// for keys for ever. It closes the master by putting /dev/null in its place, so the descriptor stays valid.
func (r *Relay) hangUp() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return unix.Dup3(int(null.Fd()), r.masterFD, unix.O_CLOEXEC)
}

// debugFailure logs an error that nobody can act on.
func debugFailure(step string, err error) {
	if err != nil {
		logrus.WithError(err).Debug(step)
	}
}

// TypedSuspend reports, once, whether the last keys held Ctrl-Z.
func (r *Relay) TypedSuspend() bool { return r.typedSuspend.Swap(false) }

// TypedInterrupt reports whether the last keys held Ctrl-C.
func (r *Relay) TypedInterrupt() bool { return r.typedInterrupt.Load() }

// Detach undoes Attach.
func (r *Relay) Detach() {
	if !r.Attached() {
		return
	}
	r.stopKeys.Close()
	// The copying may be blocked in a write to a command that does not read.
	deadlineErr := r.master.SetWriteDeadline(time.Now())
	<-r.keysStopped
	debugFailure("restoring the terminal", errors.Join(deadlineErr, setModes(r.Host, r.saved)))
	r.saved = nil
}

// CopyModes gives the pseudo-terminal the settings of the user's.
func (r *Relay) CopyModes() error {
	modes, err := getModes(r.Host)
	if err != nil {
		return err
	}
	return unix.IoctlSetTermios(r.masterFD, unix.TCSETS, modes)
}

// Resize gives the pseudo-terminal the size of the user's.
func (r *Relay) Resize() {
	size, err := unix.IoctlGetWinsize(int(r.Host.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		debugFailure("resizing the terminal", err)
		return
	}
	debugFailure("resizing the terminal", unix.IoctlSetWinsize(r.masterFD, unix.TIOCSWINSZ, size))
}

// Flush passes on what the command has written so far.
func (r *Relay) Flush() {
	r.stopShowing()
	if r.copied != nil && r.master.SetReadDeadline(time.Time{}) == nil {
		r.Show()
	}
}

// Finish passes on the last output, and restores the user's terminal. It returns the master
// still open, since closing it would hang up on what is left in the background.
func (r *Relay) Finish() (master *os.File) {
	r.stopShowing()
	r.Detach()
	return r.master
}

func (r *Relay) stopShowing() {
	if r.copied != nil {
		// The deadline ends Show's copying, and drain takes what that left.
		if err := r.master.SetReadDeadline(time.Now()); err == nil {
			<-r.copied
		}
	}
	r.drain()
}

// drain is bounded, since a process left in the background may still be writing.
func (r *Relay) drain() {
	buffer := make([]byte, 4096)
	for range 256 {
		n, err := unix.Read(r.masterFD, buffer)
		if err != nil || n == 0 {
			return
		}
		if _, err := r.Out.Write(buffer[:n]); err != nil {
			return
		}
	}
}

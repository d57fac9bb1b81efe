package terminal

import (
	"io"
	"os"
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

// A Relay copies between a pseudo-terminal's master and the user.
type Relay struct {
	Ends
	master   *os.File
	masterFD int
	saved    *unix.Termios
	copied   chan struct{}
}

// Start takes over master.
func Start(master *os.File, ends Ends) (*Relay, error) {
	defer master.Close()
	// A descriptor that Go polls, so that Finish can interrupt a read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, os.NewSyscallError("prepare the terminal", err)
	}
	r := &Relay{Ends: ends, master: os.NewFile(uintptr(fd), "terminal"), masterFD: fd, copied: make(chan struct{})}
	if r.saved, err = Modes(r.Host); err == nil {
		err = SetModes(r.Host, raw(*r.saved, r.HostFormats))
	}
	if err != nil {
		r.master.Close()
		return nil, err
	}
	// Either copy ends when a side is gone, which the command's own end reports.
	go func() { _, _ = io.Copy(r.master, r.In) }()
	go func() {
		defer close(r.copied)
		_, _ = io.Copy(r.Out, r.master)
	}()
	return r, nil
}

// Resize gives the pseudo-terminal the size of the user's.
func (r *Relay) Resize() {
	size, err := unix.IoctlGetWinsize(int(r.Host.Fd()), unix.TIOCGWINSZ)
	if err == nil {
		err = unix.IoctlSetWinsize(r.masterFD, unix.TIOCSWINSZ, size)
	}
	if err != nil {
		logrus.WithError(err).Debug("resizing the terminal")
	}
}

// Finish passes on the last output, and restores the user's terminal.
func (r *Relay) Finish() {
	if r.master.SetReadDeadline(time.Now()) == nil {
		<-r.copied
	}
	r.drain()
	r.master.Close()
	if err := SetModes(r.Host, r.saved); err != nil {
		logrus.WithError(err).Debug("restoring the terminal")
	}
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

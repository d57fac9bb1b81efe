//go:build cgo

package runtime

import (
	"errors"
	"os"
	"os/signal"

	"github.com/opencontainers/runc/libcontainer/utils"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// catchAllSignals returns as soon as SIGCHLD is caught. Each other signal takes a round trip
// to Go's signal thread, so those are caught while the container starts.
func catchAllSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 256)
	signal.Notify(signals, unix.SIGCHLD)
	go signal.Notify(signals)
	return signals
}

// wait forwards signals and reaps children, until the process ends.
func (l *launch) wait() (int, error) {
	pid, err := l.process.Pid()
	if err != nil {
		return 0, err
	}
	for {
		// This follows every signal, since a full channel would drop a SIGCHLD.
		if status, ended, err := reap(pid); ended || err != nil {
			return status, err
		}
		received := <-l.signals
		switch received {
		case unix.SIGCHLD, unix.SIGURG, unix.SIGPIPE:
			// These are about cordon itself: its children, its scheduler, its streams.
		case unix.SIGWINCH:
			l.streams.resize()
		default:
			if err := l.process.Signal(received); err != nil {
				logrus.WithError(err).Debugf("forwarding %v", received)
			}
		}
	}
}

// reap collects every child that has ended, and reports whether pid was one.
func reap(pid int) (status int, ended bool, err error) {
	for {
		var state unix.WaitStatus
		child, err := unix.Wait4(-1, &state, unix.WNOHANG, nil)
		switch {
		case child == pid:
			status = utils.ExitStatus(state)
			ended = true
		case child > 0, errors.Is(err, unix.EINTR):
		case ended:
			return status, true, nil
		default:
			return 0, false, os.NewSyscallError("wait4", err)
		}
	}
}

//go:build unix

package foreground

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const (
	sigCONT  = unix.SIGCONT
	sigTSTP  = unix.SIGTSTP
	sigWINCH = unix.SIGWINCH
)

var (
	// caught lists the signals that cordon passes on to its command.
	caught = []syscall.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGALRM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH,
	}
	// harmless lists those of them that end no process by default.
	harmless = []syscall.Signal{unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH}
)

// ignoreBrokenPipes keeps a notice to a closed stderr from killing cordon before it writes the report.
func ignoreBrokenPipes() { signal.Ignore(unix.SIGPIPE) }

// releaseStreams lets go of standard input and output, so that a pipe's other end notices
// when the command closes them.
func releaseStreams() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		logrus.WithError(err).Debug("keeping the standard streams")
		return
	}
	defer null.Close()
	for _, fd := range []int{unix.Stdin, unix.Stdout} {
		if err := unix.Dup2(int(null.Fd()), fd); err != nil {
			logrus.WithError(err).Debug("keeping a standard stream")
		}
	}
}

//go:build unix

package supervisor

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

const (
	sigCONT  = unix.SIGCONT
	sigTSTP  = unix.SIGTSTP
	sigWINCH = unix.SIGWINCH
)

// forwarded sends to the command's group what a terminal sends to a whole job,
// and to the command alone what is usually aimed at one process.
var forwarded = map[syscall.Signal]forwarding{
	unix.SIGHUP:   {reach: private.ReachGroup, fatal: true},
	unix.SIGINT:   {reach: private.ReachGroup, fatal: true},
	unix.SIGQUIT:  {reach: private.ReachGroup, fatal: true},
	unix.SIGTSTP:  {reach: private.ReachGroup},
	unix.SIGCONT:  {reach: private.ReachGroup},
	unix.SIGWINCH: {reach: private.ReachGroup},
	unix.SIGTERM:  {reach: private.ReachCommand, fatal: true},
	unix.SIGABRT:  {reach: private.ReachCommand, fatal: true},
	unix.SIGALRM:  {reach: private.ReachCommand, fatal: true},
	unix.SIGUSR1:  {reach: private.ReachCommand, fatal: true},
	unix.SIGUSR2:  {reach: private.ReachCommand, fatal: true},
}

// outliveBrokenPipes keeps a notice to a closed stderr from costing the report.
func outliveBrokenPipes() { signal.Ignore(unix.SIGPIPE) }

func currentUmask() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
}

// releaseStreams lets go of standard input and output, so that a pipe's other
// end notices when the command closes them.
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

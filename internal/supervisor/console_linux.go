package supervisor

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// foregroundInterval is how soon fg is noticed, which sends a running job no signal.
const foregroundInterval = 100 * time.Millisecond

// A console is the command's pseudo-terminal, as the user sees it. It is nil
// when no stream is a terminal.
//
// Taking the keyboard would get in the way of a pager down the pipe, or of the
// shell when cordon is a background job. There the command starts as a background
// job of its own terminal, and the keyboard is taken once it stops for it.
type console struct {
	relay   *terminal.Relay
	box     starter
	process backend.Process
	// wanted says that the command is in its terminal's foreground, or waits to be.
	wanted, background bool
}

func startOnConsole(box starter, command backend.Command) (backend.Process, *console, error) {
	ends, asked, err := hostTerminal(command.Streams)
	if err != nil {
		return nil, nil, err
	}
	command.Terminal = asked
	process, err := box.Start(command)
	// Another cordon's Landlock closes /dev/ptmx, and this terminal is that sandbox's own.
	if private.CauseOf(err) == private.CauseTerminal && os.Getenv(plan.SandboxVariable) != "" {
		command.Terminal = nil
		process, err = box.Start(command)
	}
	if err != nil || process.Terminal() == nil {
		return process, nil, err
	}
	c := &console{box: box, process: process, wanted: !asked.Background, background: asked.Background}
	if c.relay, err = terminal.NewRelay(process.Terminal(), ends); err != nil {
		return nil, nil, err
	}
	c.attach()
	c.relay.Show()
	return process, c, nil
}

// hostTerminal returns descriptors of its own, since the streams will be released.
func hostTerminal(streams [3]*os.File) (ends terminal.Ends, asked *terminal.Settings, err error) {
	in, out := terminal.Among(streams[:]...), terminal.Among(streams[1], streams[2], streams[0])
	if in == nil {
		return ends, nil, nil
	}
	asked = &terminal.Settings{}
	for i, stream := range streams {
		asked.Streams[i] = terminal.Is(stream)
	}
	asked.Rows, asked.Columns = terminal.Size(out)
	asked.Background = !asked.Streams[0] || !asked.Streams[1] || !terminal.InForeground(in)
	if asked.Modes, err = terminal.Modes(in); err != nil {
		return ends, nil, err
	}
	inFD, inErr := unix.FcntlInt(in.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	outFD, outErr := unix.FcntlInt(out.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err := errors.Join(inErr, outErr); err != nil {
		return ends, nil, err
	}
	host := os.NewFile(uintptr(inFD), "terminal")
	// Others in a pipeline write to the terminal too, and need it to format.
	return terminal.Ends{Host: host, In: host, Out: os.NewFile(uintptr(outFD), "terminal"), HostFormats: !asked.Streams[1]}, asked, nil
}

// attach takes the keyboard, if the command wants it and the shell allows.
func (c *console) attach() {
	if c == nil || !c.wanted || c.relay.Attached() || !terminal.InForeground(c.relay.Host) {
		return
	}
	modes, err := terminal.Modes(c.relay.Host)
	if c.box.RestoreOnDeath(c.relay.Host, modes); err == nil && c.background {
		err = c.relay.CopyModes() // at the start they may have been the shell's own
	}
	if err = errors.Join(err, c.relay.Attach()); err != nil {
		logrus.WithError(err).Debug("taking the keyboard")
	}
	c.relay.Resize()
	if c.background {
		c.background = false
		c.process.Foreground()
	}
}

// retry fires while the command waits for cordon to be in the foreground.
func (c *console) retry() <-chan time.Time {
	if c == nil || !c.wanted || c.relay.Attached() {
		return nil
	}
	return time.After(foregroundInterval)
}

// resize reports whether the pseudo-terminal tells the command by itself.
func (c *console) resize() bool {
	if c == nil {
		return false
	}
	c.relay.Resize()
	return !c.background
}

// wantsKeyboard handles a stop for which the keyboard is the cure. It reports
// whether it was one, and whether the command has it now.
func (c *console) wantsKeyboard(stop syscall.Signal) (wants, has bool) {
	if c == nil || !c.background || stop != unix.SIGTTIN && stop != unix.SIGTTOU {
		return false, false
	}
	c.wanted = true
	c.attach()
	return true, !c.background
}

func (c *console) typedSuspend() bool   { return c != nil && c.relay.TypedSuspend() }
func (c *console) typedInterrupt() bool { return c != nil && c.relay.TypedInterrupt() }

// suspend stops cordon as the command was stopped, and with wholeJob the rest of
// its process group too. It returns once cordon is continued, or at once where
// no shell could continue it.
func (c *console) suspend(stop syscall.Signal, wholeJob bool, signals chan<- os.Signal) {
	if c != nil {
		c.relay.Flush()
		c.relay.Detach()
	}
	if stop == unix.SIGSTOP {
		stop = unix.SIGTSTP
	}
	signal.Ignore(stop)
	if wholeJob {
		_ = unix.Kill(0, stop)
	}
	raise(stop)
	if stop == unix.SIGTSTP {
		signal.Notify(signals, stop)
	}
	c.attach()
}

// raise gives this thread a signal with its default action, which os/signal
// cannot always bring back.
func raise(number syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const setSize = 8
	var byDefault [4]uint64 // a struct sigaction of zeros, on every architecture
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&byDefault)), 0, setSize, 0, 0)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), number)
}

// finish hands over the pseudo-terminal's master, or nil.
func (c *console) finish() *os.File {
	if c == nil {
		return nil
	}
	return c.relay.Finish()
}

// PassOnInterrupt ends this process, and its job, by SIGINT if Ctrl-C ended the
// command. A shell shows that as status 130 too, but only then leaves its loop.
// A session's leader has no shell above it, and so returns.
func (s *Supervisor) PassOnInterrupt() {
	if session, err := unix.Getsid(0); !s.interrupted || err != nil || session == unix.Getpid() {
		return
	}
	signal.Ignore(unix.SIGINT)
	if s.tookInterrupt {
		_ = unix.Kill(0, unix.SIGINT)
	}
	raise(unix.SIGINT)
}

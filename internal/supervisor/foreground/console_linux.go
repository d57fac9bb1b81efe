package foreground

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

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

// foregroundInterval is how soon cordon notices the shell's fg, which sends a running job no signal.
const foregroundInterval = 100 * time.Millisecond

// A userTerminal is the terminal among cordon's standard streams.
type userTerminal struct {
	ends terminal.Ends
	// background says that the command is to start without the keyboard.
	background bool
}

// findTerminal returns the user's terminal, and the settings for the command's. Both are nil if
// no stream is a terminal. It duplicates the descriptors, since the streams will be released.
func findTerminal(streams [3]*os.File) (*userTerminal, *terminal.Settings, error) {
	in := terminal.Among(streams[:]...)
	if in == nil {
		return nil, nil, nil
	}
	out := terminal.Among(streams[1], streams[2], streams[0])
	modes, err := terminal.Modes(in)
	if err != nil {
		return nil, nil, err
	}
	settings := &terminal.Settings{Modes: modes}
	for i, stream := range streams {
		settings.Streams[i] = terminal.Is(stream)
	}
	settings.Rows, settings.Columns = terminal.Size(out)
	settings.Background = !settings.Streams[0] || !settings.Streams[1] || !terminal.InForeground(in)

	if in, err = duplicate(in); err != nil {
		return nil, nil, err
	}
	if out, err = duplicate(out); err != nil {
		return nil, nil, err
	}
	// Others in a pipeline write to the terminal too, and need it to format their output.
	ends := terminal.Ends{Host: in, In: in, Out: out, HostFormats: !settings.Streams[1]}
	return &userTerminal{ends: ends, background: settings.Background}, settings, nil
}

func duplicate(tty *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(tty.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, os.NewSyscallError("dup", err)
	}
	return os.NewFile(uintptr(fd), "terminal"), nil
}

// A console joins the command's pseudo-terminal to the user's terminal. Its methods do
// nothing on a nil console, which stands for a command that has none.
//
// Taking the keyboard would get in the way of a pager down the pipe, or of the shell when
// cordon is a background job. There the command starts as a background job of its own
// terminal, and the keyboard is taken only once the command stops to ask for it.
type console struct {
	relay *terminal.Relay
	job   supervisor.Job
	// background says that the command is still a background job of its own terminal.
	background bool
	// wantsKeyboard says that the command is in the foreground there, or waits to be.
	wantsKeyboard bool
}

func newConsole(job supervisor.Job, user *userTerminal) (*console, error) {
	if job.Terminal() == nil {
		return nil, nil
	}
	relay, err := terminal.NewRelay(job.Terminal(), user.ends)
	if err != nil {
		return nil, err
	}
	c := &console{relay: relay, job: job, background: user.background, wantsKeyboard: !user.background}
	// The user's terminal becomes raw first, or it would format the command's first output twice.
	c.takeKeyboard()
	relay.Show()
	return c, nil
}

// takeKeyboard does so if the command wants it and the shell allows.
func (c *console) takeKeyboard() {
	if c == nil || !c.wantsKeyboard || c.relay.Attached() || !terminal.InForeground(c.relay.Host) {
		return
	}
	modes, err := terminal.Modes(c.relay.Host)
	c.job.RestoreOnDeath(c.relay.Host, modes)
	if err == nil && c.background {
		err = c.relay.CopyModes() // At the start, they may have been those of the shell's line editor.
	}
	if err := errors.Join(err, c.relay.Attach()); err != nil {
		logrus.WithError(err).Debug("taking the keyboard")
	}
	c.relay.Resize()
	if c.background {
		c.background = false
		c.job.Foreground()
	}
}

// retry fires while the command waits for cordon to be in the shell's foreground.
func (c *console) retry() <-chan time.Time {
	if c == nil || !c.wantsKeyboard || c.relay.Attached() {
		return nil
	}
	return time.After(foregroundInterval)
}

// resize copies the window's size, and reports whether the pseudo-terminal then signals the command by itself.
func (c *console) resize() bool {
	if c == nil {
		return false
	}
	c.relay.Resize()
	return !c.background
}

// offerKeyboard reports whether the command stopped for want of the keyboard, and whether it has that now.
func (c *console) offerKeyboard(stop syscall.Signal) (wants, has bool) {
	if c == nil || !c.background || stop != unix.SIGTTIN && stop != unix.SIGTTOU {
		return false, false
	}
	c.wantsKeyboard = true
	c.takeKeyboard()
	return true, !c.background
}

// prompt asks the user for a line. If the terminal is not free for that, it shows the other text, and returns nil.
func (c *console) prompt(question, otherwise string) (line <-chan string, end func()) {
	if c.relay.CanPrompt() {
		if line, end, err := c.relay.Prompt(question); err == nil {
			return line, end
		}
	}
	c.relay.Tell(otherwise)
	return nil, nil
}

// interject writes a line to the user's terminal, if that is stderr. mayBeLost says that a full-screen program has it.
func (c *console) interject(line string) (written, mayBeLost bool) {
	if c == nil || !terminal.Is(os.Stderr) {
		return false, false
	}
	c.relay.Flush()
	c.relay.Interject(line)
	return true, c.relay.Attached() && !c.relay.CanPrompt()
}

// typedSuspend reports whether the user has typed Ctrl-Z since the last call.
func (c *console) typedSuspend() bool { return c != nil && c.relay.TypedSuspend() }

// suspend stops cordon as the command was stopped, and with wholeJob the rest of its process
// group too. It returns once cordon is continued, or at once where no shell could continue it.
func (c *console) suspend(stop syscall.Signal, wholeJob bool, signals chan<- os.Signal) {
	if c != nil {
		c.relay.Flush()
		c.relay.Detach()
	}
	if stop == unix.SIGSTOP {
		stop = unix.SIGTSTP
	}
	raise(stop, wholeJob)
	if stop == unix.SIGTSTP {
		signal.Notify(signals, stop)
	}
	c.takeKeyboard()
}

// finish shows the command's last output and restores the user's terminal. It reports whether Ctrl-C was typed.
func (c *console) finish() (typedInterrupt bool) {
	if c == nil {
		return false
	}
	c.job.ReleaseTerminal(c.relay.Finish())
	return c.relay.TypedInterrupt()
}

// dieOfInterrupt returns only in a session's leader, which has no shell above it.
func dieOfInterrupt(wholeJob bool) {
	if session, err := unix.Getsid(0); err == nil && session != unix.Getpid() {
		raise(unix.SIGINT, wholeJob)
	}
}

// raise gives this process a signal with its default action, which os/signal cannot always
// bring back. With wholeJob, the rest of the process group gets the signal first.
func raise(number syscall.Signal, wholeJob bool) {
	signal.Ignore(number)
	if wholeJob {
		_ = unix.Kill(0, number)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const sigsetSize = 8
	var byDefault [4]uint64 // On every architecture, a struct sigaction of zeros is SIG_DFL.
	action := unsafe.Pointer(&byDefault)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(action), 0, sigsetSize, 0, 0)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), number)
}

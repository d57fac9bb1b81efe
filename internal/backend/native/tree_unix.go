//go:build unix

package native

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A tree is a process group. It gets the user's terminal only when it asks, so that
// the rest of a pipeline can have that otherwise.
type tree struct {
	first *os.Process
	pid   int
	// terminal is nil where cordon has none.
	terminal *os.File
}

func startTree(cmd *exec.Cmd, _ plan.Limits) (*tree, error) {
	if err := closeInheritedOnExec(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tree{first: cmd.Process, pid: cmd.Process.Pid}
	if terminal, err := os.Open("/dev/tty"); err == nil {
		t.terminal = terminal
		signal.Ignore(unix.SIGTTOU) // Otherwise taking the terminal back would stop cordon.
	}
	return t, nil
}

// closeInheritedOnExec keeps the descriptors that cordon inherited from reaching the command, which
// could use them to get past the sandbox.
func closeInheritedOnExec() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func (t *tree) wait() backend.Event {
	defer t.passTerminal(t.pid, unix.Getpgrp())
	for {
		var status unix.WaitStatus
		switch _, err := unix.Wait4(t.pid, &status, unix.WUNTRACED, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return backend.Event{Kind: backend.Killed, Code: int(unix.SIGKILL)}
		case status.Exited():
			return backend.Event{Kind: backend.Exited, Code: status.ExitStatus()}
		case status.Signaled():
			return backend.Event{Kind: backend.Killed, Code: int(status.Signal())}
		default:
			t.stopped(status.StopSignal())
		}
	}
}

// stopped gives the terminal to a command that needs it, or after Ctrl-Z stops cordon's job too.
// The supervisor passes on the signal that continues it.
func (t *tree) stopped(by syscall.Signal) {
	wantsTerminal := by == unix.SIGTTIN || by == unix.SIGTTOU
	switch {
	case t.terminal == nil:
	case wantsTerminal && t.passTerminal(unix.Getpgrp(), t.pid):
		t.signal(unix.SIGCONT)
	case wantsTerminal, by == unix.SIGTSTP:
		t.passTerminal(t.pid, unix.Getpgrp())
		_ = unix.Kill(os.Getpid(), unix.SIGSTOP) // A process may always signal itself.
	}
}

// passTerminal reports whether the group from had the terminal, and to now has it.
func (t *tree) passTerminal(from, to int) bool {
	if t.terminal == nil {
		return false
	}
	holder, err := unix.IoctlGetInt(int(t.terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && holder == from && unix.IoctlSetPointerInt(int(t.terminal.Fd()), unix.TIOCSPGRP, to) == nil
}

// Signalling fails only if no process is left.
func (t *tree) signal(number syscall.Signal)      { _ = unix.Kill(-t.pid, number) }
func (t *tree) signalFirst(number syscall.Signal) { _ = t.first.Signal(number) }

func (t *tree) isEmpty() bool { return unix.Kill(-t.pid, 0) != nil }

func (t *tree) close() {
	_ = t.first.Release() // It has been waited for.
	if t.terminal != nil {
		t.terminal.Close()
	}
}

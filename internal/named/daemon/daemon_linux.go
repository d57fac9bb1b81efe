package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
)

// variable holds the descriptor on which a daemon answers its parent.
const variable = "_CORDON_PARENT"

// Start returns the daemon's answer.
func Start() ([]byte, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	answers := os.NewFile(uintptr(ends[0]), "daemon")
	defer answers.Close()
	// It keeps its number, since a lower one may be the caller's.
	_, err := unix.FcntlInt(uintptr(ends[1]), unix.F_SETFD, 0)
	if err == nil {
		_, err = syscall.ForkExec("/proc/self/exe", os.Args, &syscall.ProcAttr{
			Env:   append(os.Environ(), variable+"="+strconv.Itoa(ends[1])),
			Files: []uintptr{0, 1, 2},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	}
	if unix.Close(ends[1]); err != nil {
		return nil, fmt.Errorf("start the sandbox's supervisor: %w", err)
	}
	answer, err := io.ReadAll(answers)
	if err == nil && len(answer) == 0 {
		err = errors.New("the sandbox's supervisor ended during set-up; --debug shows how far it got")
	}
	return answer, err
}

// A Parent is the process that waits in Start.
type Parent struct{ answers, log *os.File }

// FindParent returns nil in a process that is no daemon.
func FindParent() *Parent {
	fd, err := strconv.Atoi(os.Getenv(variable))
	if err != nil || os.Unsetenv(variable) != nil {
		return nil
	}
	unix.CloseOnExec(fd)
	return &Parent{answers: os.NewFile(uintptr(fd), "parent")}
}

// Detach lets go of every descriptor that the caller passed on.
// Only the log goes on to its stderr, until Answer.
func (p *Parent) Detach() error {
	if logrus.StandardLogger().Out == os.Stderr {
		if fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 3); err == nil {
			p.log = os.NewFile(uintptr(fd), "log")
			logrus.SetOutput(p.log)
		}
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		// It is replaced rather than closed, since a file may still stand for it.
		if fdpath.IsInherited(fd) {
			flags := 0
			if fd > unix.Stderr {
				flags = unix.O_CLOEXEC
			}
			err = errors.Join(err, unix.Dup3(int(null.Fd()), fd, flags))
		}
	}
	_ = os.WriteFile("/proc/self/comm", []byte("cordon"), 0) // else ps shows "exe"
	return err
}

// Answer also leaves the caller's directory. It fails if the parent is gone.
func (p *Parent) Answer(answer []byte) error {
	if p.log != nil {
		logrus.SetOutput(io.Discard)
		p.log.Close()
	}
	_, err := p.answers.Write(answer)
	return errors.Join(err, p.answers.Close(), os.Chdir("/"))
}

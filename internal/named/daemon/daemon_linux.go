package daemon

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
)

// parentVariable holds the descriptor on which a process from Start answers its parent.
const parentVariable = "_CORDON_PARENT"

// Start runs cordon's command line again in a new session, and returns the pipe that the new
// process answers on. That process reads the flags itself, and so every file that they name.
func Start() (answers *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	defer unix.Close(ends[1])
	answers = os.NewFile(uintptr(ends[0]), "daemon")
	if err := startWith(ends[1]); err != nil {
		answers.Close()
		return nil, fmt.Errorf("start the sandbox's supervisor: %w", err)
	}
	return answers, nil
}

// startWith passes fd on under its own number, since a lower one may be a file that a flag names.
func startWith(fd int) error {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0); err != nil {
		return err
	}
	_, err := syscall.ForkExec("/proc/self/exe", os.Args, &syscall.ProcAttr{
		Env:   append(os.Environ(), parentVariable+"="+strconv.Itoa(fd)),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return err
}

// Parent returns the pipe to the parent in a process that Start made, and nil in any other.
func Parent() *os.File {
	fd, err := strconv.Atoi(os.Getenv(parentVariable))
	if err != nil {
		return nil
	}
	_ = os.Unsetenv(parentVariable) // It cannot fail on Linux.
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "parent")
}

// Keep returns a copy of an inherited file that Detach leaves open, and that no child inherits.
func Keep(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, os.NewSyscallError("dup", err)
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// Detach leaves the caller's session, and lets go of every descriptor that the caller passed on.
// The log still goes to the caller's stderr until finish, which also leaves the working directory.
func Detach() (finish func(), err error) {
	// This fails in a process that Start made, which has a session already.
	_, _ = unix.Setsid()
	_ = os.WriteFile("/proc/self/comm", []byte("cordon"), 0) // Otherwise ps would show "exe".
	var log *os.File
	if logrus.StandardLogger().Out == os.Stderr {
		if log, err = Keep(os.Stderr); err == nil {
			logrus.SetOutput(log)
		}
	}
	finish = func() {
		if log != nil {
			logrus.SetOutput(io.Discard)
			log.Close()
		}
		_ = os.Chdir("/") // At worst, the caller's directory stays in use.
	}
	return finish, replaceInherited()
}

// replaceInherited puts the null device in the place of each inherited descriptor. Closing
// one would free its number, for which an os.File may still stand.
func replaceInherited() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if !fdpath.IsInherited(fd) {
			continue
		}
		flags := 0
		if fd > unix.Stderr {
			flags = unix.O_CLOEXEC
		}
		if err := unix.Dup3(int(null.Fd()), fd, flags); err != nil {
			return os.NewSyscallError("dup3", err)
		}
	}
	return nil
}

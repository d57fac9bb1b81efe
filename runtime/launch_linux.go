//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/specs"
)

// An Attachment says how a container's process is tied to its caller.
type Attachment struct {
	// Detach returns once the process runs, and leaves it the caller's streams.
	Detach bool
	// ConsoleSocket is the Unix socket that gets a detached process's terminal.
	ConsoleSocket string
	// PidfdSocket is a Unix socket that gets a pidfd of the process.
	PidfdSocket string
	// PidFile gets its pid.
	PidFile string
	// PreserveFDs counts the descriptors to pass on, after the standard streams
	// and those of socket activation.
	PreserveFDs int
}

// A launch is the start of one process in a container, by Create, Run or Exec.
type launch struct {
	Attachment
	container *libcontainer.Container
	stateDir  string
	process   *libcontainer.Process
	terminal  bool
	// layers are the Landlock rulesets to apply before the program.
	layers []specs.Layer
	// startsAtOnce is false for a process that will wait for Start.
	startsAtOnce bool

	streams streams
	signals <-chan os.Signal
	// childFiles are for the process alone, and are closed here once it has started.
	childFiles []*os.File
}

// newLaunch checks an Attachment against a process. activated holds the files of systemd's socket activation.
func newLaunch(spec *specs.Process, a Attachment, activated []*os.File) (l *launch, err error) {
	switch {
	case spec.Terminal && a.Detach && a.ConsoleSocket == "":
		return nil, errors.New("a detached process with a terminal needs --console-socket; " +
			"or set process.terminal to false")
	case a.ConsoleSocket != "" && (!spec.Terminal || !a.Detach):
		return nil, errors.New("--console-socket is only for a detached process with a terminal")
	}
	l = &launch{Attachment: a, terminal: spec.Terminal, streams: inherited{}}
	if l.process, err = convertProcess(&spec.Process); err != nil {
		return nil, err
	}
	if a.PidFile != "" {
		// The working directory is about to change.
		if l.PidFile, err = filepath.Abs(a.PidFile); err != nil {
			return nil, err
		}
	}
	if len(activated) > 0 {
		l.process.ExtraFiles = activated
		l.process.Env = append(l.process.Env, fmt.Sprintf("LISTEN_FDS=%d", len(activated)), "LISTEN_PID=1")
	}
	for range a.PreserveFDs {
		fd := l.nextFD()
		if !fdpath.IsInherited(fd) {
			return nil, fmt.Errorf("--preserve-fds %d: descriptor %d is not open", a.PreserveFDs, fd)
		}
		l.process.ExtraFiles = append(l.process.ExtraFiles, os.NewFile(uintptr(fd), "preserved"))
	}
	return l, nil
}

// nextFD is the number that the process will have for the next of its ExtraFiles.
func (l *launch) nextFD() int { return 3 + len(l.process.ExtraFiles) }

// start starts the process with begin, which is the container's Start or Run.
// If it fails, it leaves no process behind.
func (l *launch) start(begin func(*libcontainer.Process) error) error {
	if !l.Detach {
		l.signals = catchAllSignals()
	}
	awaitExec, err := l.startProcess(begin)
	if err != nil {
		return markNotExecutable(err)
	}
	if err := l.attach(awaitExec); err != nil {
		_ = l.process.Signal(unix.SIGKILL) // It may have ended by itself.
		_, _ = l.process.Wait()
		return markNotExecutable(err)
	}
	return nil
}

// ErrNotExecutable matches the error for a program that is there, and cannot be executed.
var ErrNotExecutable = errors.New("permission denied")

// markNotExecutable goes by the text, which is all that comes from inside the container. Engines choose the
// status 126 by the words of ErrNotExecutable, which the kernel has for a directory too, and Go does not.
func markNotExecutable(err error) error {
	const notRunnable = `(?s)^(.*\bexec:? ["/].*: )(is a directory|permission denied)$`
	switch match := regexp.MustCompile(notRunnable).FindStringSubmatch(err.Error()); {
	case match == nil:
		return err
	case match[2] == ErrNotExecutable.Error():
		return fmt.Errorf("%s%w", match[1], ErrNotExecutable)
	default:
		return fmt.Errorf("%w: %w", err, ErrNotExecutable)
	}
}

func (l *launch) startProcess(begin func(*libcontainer.Process) error) (awaitExec func() error, err error) {
	defer func() { wire.CloseAll(l.childFiles) }()
	if awaitExec, err = l.addLandlockStage(); err != nil {
		return nil, err
	}
	if err := l.connect(); err != nil {
		return nil, err
	}
	if err := begin(l.process); err != nil {
		return nil, plainLookupError(err)
	}
	return awaitExec, nil
}

// attach does the steps that need the process to exist.
func (l *launch) attach(awaitExec func() error) error {
	if err := l.streams.started(); err != nil {
		return err
	}
	if err := awaitExec(); err != nil {
		return err
	}
	if err := l.writePidFile(); err != nil {
		return fmt.Errorf("--pid-file: %w", err)
	}
	return nil
}

// connect gives the process its streams, and the sockets that the caller named.
func (l *launch) connect() (err error) {
	if l.PidfdSocket != "" {
		if l.process.PidfdSocket, err = l.dial(l.PidfdSocket); err != nil {
			return fmt.Errorf("--pidfd-socket: %w", err)
		}
	}
	switch {
	case l.Detach && l.terminal:
		if l.process.ConsoleSocket, err = l.dial(l.ConsoleSocket); err != nil {
			return fmt.Errorf("--console-socket: %w", err)
		}
		return nil
	case l.Detach:
		l.process.Stdin, l.process.Stdout, l.process.Stderr = os.Stdin, os.Stdout, os.Stderr
		return l.handOverPipes()
	case l.terminal:
		return l.useTerminal()
	default:
		return l.usePipes()
	}
}

func (l *launch) dial(path string) (*os.File, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	file, err := conn.File()
	_ = conn.Close() // Nothing was written, and file is a duplicate.
	if err != nil {
		return nil, err
	}
	l.childFiles = append(l.childFiles, file)
	return file, nil
}

func (l *launch) writePidFile() error {
	if l.PidFile == "" {
		return nil
	}
	pid, err := l.process.Pid()
	if err != nil {
		return err
	}
	return outfile.WriteAtomically(l.PidFile, []byte(strconv.Itoa(pid)), 0o644)
}

// finish returns once all of the process's output has been passed on. It can be deferred before start,
// which replaces l.streams.
func (l *launch) finish() { l.streams.finish() }

//go:build cgo

package nsinit

import (
	"errors"
	"io"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// A confiner is the part of a server that differs between PID 1 and the reaper. In its methods,
// only says that the command is the only one that the sandbox will ever have.
type confiner interface {
	// handle takes the messages that are not about a command. It returns errDone to end the server.
	handle(private.Message) error
	// prepare comes before each command. It returns the streams to give the command in place of the supervisor's.
	prepare(streams []*os.File, only bool) ([]*os.File, []reopenedFile, error)
	// startConfined calls start on a thread that is under the sandbox's restrictions.
	startConfined(streams []*os.File, only bool, start func() (pid int, err error)) (pid int, err error)
	// cgroupProcs returns the files by which a command joins its cgroup, unless it inherits that.
	cgroupProcs() []*os.File
	// signalAll signals every process of the sandbox but this one.
	signalAll(syscall.Signal)
}

// A server starts commands for the supervisor, and reaps all that they leave. It runs on one goroutine.
type server struct {
	conn     *private.Conn
	confiner confiner
	defaults *commandDefaults
	// terminal is this session's controlling terminal, if the sandbox's only command has one.
	terminal *os.File
	// running holds, by pid, the commands that have not ended. Each leads a process group.
	running  map[int]*command
	draining map[private.CommandID]drain
	// onlyCommandStarted says that no other command will come, so the server ends with the last process.
	onlyCommandStarted bool
}

type command struct {
	id       private.CommandID
	reopened []reopenedFile
	leader   leader
}

func (c *command) release() {
	c.leader.release()
	for _, file := range c.reopened {
		file.release()
	}
}

var (
	errDone           = errors.New("no command is left to serve")
	errUnexpected     = errors.New("unexpected message from the supervisor")
	errNoRestrictions = errors.New("asked for a command before any restrictions")
)

// serve returns once its work is done, which is orderly, or the supervisor is gone, which is no error.
func serve(conn *private.Conn, c confiner, defaults *commandDefaults) (orderly bool, err error) {
	s := &server{
		conn: conn, confiner: c, defaults: defaults,
		running: map[int]*command{}, draining: map[private.CommandID]drain{},
	}
	childEvents, err := watchChildren()
	for err == nil {
		err = s.handleNext(childEvents)
	}
	switch {
	case errors.Is(err, errDone):
		return true, nil
	case errors.Is(err, wire.ErrLostFiles):
		// The supervisor waits for an answer, and would take silence for a kill.
		return false, conn.Answer(err)
	case errors.Is(err, io.EOF), errors.Is(err, unix.EPIPE), errors.Is(err, unix.ECONNRESET):
		return false, nil
	default:
		return false, err
	}
}

// handleNext waits for a leader's report, a child's change or a message, and handles them in that order.
// It polls, so that it needs no other thread.
func (s *server) handleNext(childEvents int) error {
	const children, supervisor, firstLeader = 0, 1, 2
	fds := []unix.PollFd{
		children:   {Fd: int32(childEvents), Events: unix.POLLIN},
		supervisor: {Fd: int32(s.conn.Descriptor()), Events: unix.POLLIN},
	}
	var withLeader []*command
	for _, c := range s.running {
		if c.leader.pid != 0 {
			fds = append(fds, unix.PollFd{Fd: int32(c.leader.reports), Events: unix.POLLIN})
			withLeader = append(withLeader, c)
		}
	}
	ready, err := unix.Poll(fds, s.pollTimeout())
	if err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	for i, c := range withLeader {
		if fds[firstLeader+i].Revents != 0 {
			if err := s.relayStop(c); err != nil {
				return err
			}
		}
	}
	if timedOut := ready == 0; timedOut || fds[children].Revents != 0 {
		_, _ = unix.Read(childEvents, make([]byte, 8)) // This resets the eventfd, which is empty after a timeout.
		if err := s.reap(); err != nil {
			return err
		}
	}
	if fds[supervisor].Revents == 0 {
		return nil
	}
	m, err := s.conn.Receive()
	if err != nil {
		return err
	}
	return s.handle(m)
}

func (s *server) handle(m private.Message) error {
	switch {
	case m.Start != nil:
		defer m.CloseFiles()
		return s.start(m.Start, m.Files)
	case m.Foreground != nil:
		s.foreground(m.Foreground.ID)
		return nil
	case m.Idle != nil:
		role.ReleaseMemory()
		return nil
	case m.Signal != nil:
		return s.signal(m.Signal)
	default:
		return s.confiner.handle(m)
	}
}

// start starts a command and answers the request. It returns an error only if the answer cannot be sent.
// files are the standard streams that are no terminal, and then the files that the command inherits.
func (s *server) start(request *private.Start, files []*os.File) error {
	streamCount := max(0, len(files)-len(request.Inherited))
	streams, reopened, err := s.confiner.prepare(slices.Clip(files[:streamCount]), request.Only)
	if err != nil {
		return s.conn.Answer(err)
	}
	c := &command{id: request.ID, reopened: reopened}
	ready := private.Message{Ready: &private.Ready{}}
	var pid int
	if request.Terminal == nil {
		pid, err = s.launch(request, s.forkFor(request), streams, files[streamCount:], nil)
	} else {
		var master *os.File
		pid, master, err = s.launchOnTerminal(c, request, streams, files[streamCount:])
		ready.Files = []*os.File{master}
	}
	if err != nil {
		c.release()
		return s.conn.Answer(err)
	}
	defer ready.CloseFiles()
	s.running[pid] = c
	if request.Only {
		s.onlyCommandStarted = true
		s.draining[request.ID] = drain{wholeSandbox: true}
	} else {
		ready.Ready.Mark = uint64(markOf(request.ID))
	}
	return s.conn.Send(ready)
}

func (s *server) forkFor(request *private.Start) forkFunc {
	procs := s.confiner.cgroupProcs()
	if len(procs) > 0 || len(request.Filter) > 0 {
		return forkWith(procs, request.Filter)
	}
	return syscall.ForkExec
}

// launch starts a command under the sandbox's restrictions. tty is its controlling terminal, or nil.
func (s *server) launch(request *private.Start, fork forkFunc, streams, inherited []*os.File, tty *os.File,
) (pid int, err error) {
	if !request.Only {
		restore := markOf(request.ID).setOnSelf()
		defer restore()
	}
	restoreOwn := s.defaults.setOnSelf()
	defer restoreOwn()
	return s.confiner.startConfined(streams, request.Only, func() (int, error) {
		return spawn(fork, request, slices.Concat(streams, inherited), tty)
	})
}

// find returns a nil command for one that has ended.
func (s *server) find(id private.CommandID) (pid int, c *command) {
	for pid, c := range s.running {
		if c.id == id {
			return pid, c
		}
	}
	return 0, nil
}

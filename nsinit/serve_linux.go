//go:build cgo

package nsinit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/protocol"
)

// ExecutableFD is the descriptor through which libcontainer starts this stage.
const ExecutableFD = protocol.SocketFD + 1

// server is a sandbox's PID 1.
type server struct {
	conn *protocol.Conn
	// walls wait here for the first command.
	walls    *protocol.Confine
	confined bool
	// terminal is this session's controlling terminal, once a command has asked for one.
	terminal *os.File
	// pids holds every command whose processes may still exist. Each leads a
	// process group; running holds those that have not ended themselves.
	pids    map[protocol.CommandID]int
	running map[int]command
}

type command struct {
	id    protocol.CommandID
	twins []twin
}

func (c command) release() {
	for _, t := range c.twins {
		t.release()
	}
}

// Serve starts and reaps commands until the supervisor is gone. When it returns
// and the process exits, the kernel ends all that is left in the sandbox.
//
// The goroutine must be locked to its thread, which Landlock binds and which
// therefore starts every command.
func Serve() error {
	s := &server{conn: protocol.Inherited(), pids: map[protocol.CommandID]int{}, running: map[int]command{}}
	if err := protect(); err != nil {
		return errors.Join(err, s.conn.Answer(err))
	}
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)

	requests, ended := make(chan protocol.Message), make(chan error)
	go func() {
		for {
			m, err := s.conn.Receive()
			if err != nil {
				ended <- err
				return
			}
			requests <- m
		}
	}()
	for {
		var err error
		select {
		case m := <-requests:
			err = s.handle(m)
		case <-children:
			err = s.reap()
		case err = <-ended:
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// protect keeps commands away from this process, which has their uid.
func protect() error {
	if err := earlyError(); err != nil {
		return err
	}
	if os.Getpid() != 1 {
		return errors.New("not in a PID namespace of its own")
	}
	// Told this way, Go leaves these signals alone in a child too.
	signal.Ignore(inheritable()...)
	dropSignals()
	return errors.Join(
		unix.Close(ExecutableFD),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0),
		protocol.NameProcess(protocol.RoleInit),
	)
}

func inheritable() []os.Signal {
	var signals []os.Signal
	for number := syscall.Signal(1); number <= lastStandardSignal; number++ {
		if number != syscall.SIGCHLD && number != syscall.SIGURG {
			signals = append(signals, number)
		}
	}
	return signals
}

func (s *server) handle(m protocol.Message) error {
	defer m.CloseFiles()
	switch {
	case m.Confine != nil && s.walls == nil:
		s.walls = m.Confine
		return nil
	case m.Start != nil:
		return s.start(m.Start, m.Files)
	case m.Foreground != nil:
		s.foreground(s.pids[m.Foreground.ID])
		return nil
	case m.Signal != nil:
		s.signal(m.Signal)
		return nil
	default:
		return errors.New("unexpected message from the supervisor")
	}
}

// start answers the request. Its error is the socket's.
func (s *server) start(request *protocol.Start, files []*os.File) error {
	if err := s.confine(files); err != nil {
		return s.conn.Answer(err)
	}
	started := command{id: request.ID}
	files, started.twins = shield(files)
	streams, master, err := s.withTerminal(request.Terminal, files)
	ready := protocol.Message{Ready: &protocol.Ready{}, Files: master}
	defer ready.CloseFiles()
	var pid int
	if err == nil {
		pid, err = spawn(request, streams, s.terminal)
	}
	if err != nil {
		started.release()
		return s.conn.Answer(err)
	}
	s.pids[request.ID], s.running[pid] = pid, started
	return s.conn.Send(ready)
}

func (s *server) confine(streams []*os.File) error {
	if s.confined {
		return nil
	}
	if s.walls == nil {
		return errors.New("asked for a command before any walls")
	}
	if s.walls.Pids > 0 {
		if err := prepareForLimit(s.walls); err != nil {
			return fmt.Errorf("limit the processes: %w", err)
		}
	}
	warnings, err := s.walls.Landlock.RestrictThread(streams...)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if err := s.conn.Warn(warning); err != nil {
			return err
		}
	}
	if len(s.walls.Seccomp) > 0 {
		if err := s.walls.Seccomp.Load(); err != nil {
			return err
		}
	}
	s.confined = true
	return nil
}

// signal drops kill's errors: its target may have ended just now.
func (s *server) signal(request *protocol.Signal) {
	pid, known := s.pids[request.ID]
	_, running := s.running[pid]
	switch {
	case known && request.Reach == protocol.ReachAll:
		_ = unix.Kill(-1, request.Signal)
	case running && request.Reach == protocol.ReachGroup:
		if group, err := unix.Getpgid(pid); err == nil && group > 1 {
			pid = -group
		}
		_ = unix.Kill(pid, request.Signal)
	case running:
		_ = unix.Kill(pid, request.Signal)
	}
}

// reap collects every process that has ended, orphans too, and tells the
// supervisor about its commands.
func (s *server) reap() error {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.ECHILD):
			return s.announceDrained()
		case err != nil || pid == 0:
			return err
		}
		c, isCommand := s.running[pid]
		if !isCommand {
			continue
		}
		if !status.Stopped() {
			c.release()
			delete(s.running, pid)
		}
		if err := s.conn.Send(protocol.Message{Event: &protocol.Event{ID: c.id, Status: uint32(status)}}); err != nil {
			return err
		}
	}
}

func (s *server) announceDrained() error {
	for id := range s.pids {
		delete(s.pids, id)
		if err := s.conn.Send(protocol.Message{Event: &protocol.Event{ID: id, Drained: true}}); err != nil {
			return err
		}
	}
	return nil
}

//go:build cgo

package nsinit

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/protocol"
)

// A site is what differs between a sandbox in namespaces and one without.
type site interface {
	// handle takes the messages that are not about a command. errDone ends the service.
	handle(protocol.Message) error
	// admit returns the streams to give a command in place of the supervisor's.
	admit(streams []*os.File) ([]*os.File, []twin, error)
	// confined calls start on a thread that is within the walls.
	confined(streams []*os.File, start func() (pid int, err error)) (pid int, err error)
	// signalAll reaches every process of the sandbox.
	signalAll(syscall.Signal)
}

// A server starts commands, and reaps all that they leave.
type server struct {
	conn *protocol.Conn
	site site
	// terminal is this session's controlling terminal, once a command has asked for one.
	terminal *os.File
	// pids holds every command whose processes may still exist. Each leads a
	// process group; running holds those that have not ended themselves.
	pids    map[protocol.CommandID]int
	running map[int]command
	// killing holds from a KILL for all until none is left.
	killing bool
	// last says that the last command has started.
	last bool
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

// serve returns once the supervisor is done, which is orderly, or gone.
func serve(conn *protocol.Conn, at site) (orderly bool, err error) {
	s := &server{conn: conn, site: at, pids: map[protocol.CommandID]int{}, running: map[int]command{}}
	// No other thread is started before the first command runs.
	for len(s.pids) == 0 && err == nil {
		var m protocol.Message
		if m, err = conn.Receive(); err == nil {
			err = s.handle(m)
		}
	}
	if err == nil {
		err = s.attend()
	}
	if errors.Is(err, errDone) {
		return true, nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		return false, nil
	}
	return false, err
}

// attend takes messages and reaps, until either fails.
func (s *server) attend() error {
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	err := s.reap() // the command may have been quicker
	if err != nil {
		return err
	}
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
	for err == nil {
		select {
		case m := <-requests:
			err = s.handle(m)
		case <-children:
			err = s.reap()
		case err = <-ended:
		}
	}
	return err
}

// protect keeps commands away from this process, which has their uid.
func protect(role string) error {
	// Told this way, Go leaves these signals alone in a child too.
	signal.Ignore(inheritable()...)
	dropSignals()
	return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), protocol.NameProcess(role))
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
	switch {
	case m.Start != nil:
		defer m.CloseFiles()
		return s.start(m.Start, m.Files)
	case m.Foreground != nil:
		s.foreground(s.pids[m.Foreground.ID])
		return nil
	case m.Signal != nil:
		s.signal(m.Signal)
		return nil
	default:
		return s.site.handle(m)
	}
}

var (
	errDone       = errors.New("no command is left to serve")
	errUnexpected = errors.New("unexpected message from the supervisor")
	errNoWalls    = errors.New("asked for a command before any walls")
)

// start answers the request. Its error is the socket's.
func (s *server) start(request *protocol.Start, files []*os.File) error {
	files, twins, err := s.site.admit(files)
	if err != nil {
		return s.conn.Answer(err)
	}
	started := command{id: request.ID, twins: twins}
	streams, master, err := s.withTerminal(request.Terminal, files)
	ready := protocol.Message{Ready: &protocol.Ready{}, Files: master}
	defer ready.CloseFiles()
	var pid int
	if err == nil {
		pid, err = s.site.confined(streams, func() (int, error) { return spawn(request, streams, s.terminal) })
	}
	if err != nil {
		started.release()
		return s.conn.Answer(err)
	}
	s.pids[request.ID], s.running[pid], s.last = pid, started, request.Last
	return s.conn.Send(ready)
}

// signal drops kill's errors: its target may have ended just now.
func (s *server) signal(request *protocol.Signal) {
	pid, known := s.pids[request.ID]
	_, running := s.running[pid]
	switch {
	case known && request.Reach == protocol.ReachAll:
		s.killing = s.killing || request.Signal == unix.SIGKILL
		s.site.signalAll(request.Signal)
	case running && request.Reach == protocol.ReachGroup:
		if group, err := unix.Getpgid(pid); err == nil && group != unix.Getpgrp() {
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
			s.killing = false
			return s.announceDrained()
		case pid == 0 && s.killing:
			s.site.signalAll(unix.SIGKILL) // without a PID namespace, one may have forked in time
			return nil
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
	if s.last {
		return errDone
	}
	return nil
}

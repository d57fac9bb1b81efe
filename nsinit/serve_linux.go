//go:build cgo

package nsinit

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// A site is what differs between a sandbox in namespaces and one without.
type site interface {
	// handle takes the messages that are not about a command. errDone ends the service.
	handle(private.Message) error
	// admit returns the streams to give a command in place of the supervisor's.
	// only says that the sandbox has no other command.
	admit(streams []*os.File, only bool) ([]*os.File, []twin, error)
	// confined calls start on a thread that is within the walls.
	confined(streams []*os.File, only bool, start func() (pid int, err error)) (pid int, err error)
	// signalAll reaches every process of the sandbox.
	signalAll(syscall.Signal)
}

// A server starts commands, and reaps all that they leave.
type server struct {
	conn *private.Conn
	site site
	// terminal is this session's controlling terminal, if the only command has one.
	terminal *os.File
	// running holds, by pid, the commands that have not ended. Each leads a process group.
	running map[int]*command
	// draining holds the commands of whose last process the supervisor wants to hear.
	draining map[private.CommandID]drain
	// only says that the sandbox's only command has started.
	only bool
}

type command struct {
	id     private.CommandID
	twins  []twin
	leader leader
}

func (c *command) release() {
	c.leader.release()
	for _, t := range c.twins {
		t.release()
	}
}

// serve returns once the supervisor is done, which is orderly, or gone.
func serve(conn *private.Conn, at site) (orderly bool, err error) {
	s := &server{conn: conn, site: at, running: map[int]*command{}, draining: map[private.CommandID]drain{}}
	children, err := watchChildren()
	for err == nil {
		err = s.attend(children)
	}
	if errors.Is(err, errDone) {
		return true, nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		return false, nil
	}
	return false, err
}

// attend waits for something to happen, and deals with it. It takes no other thread.
func (s *server) attend(children int) error {
	waiting := []unix.PollFd{{Fd: int32(children), Events: unix.POLLIN}, {Fd: int32(s.conn.Descriptor()), Events: unix.POLLIN}}
	var led []*command
	for _, c := range s.running {
		if c.leader.pid != 0 {
			waiting, led = append(waiting, unix.PollFd{Fd: int32(c.leader.reports), Events: unix.POLLIN}), append(led, c)
		}
	}
	ready, err := unix.Poll(waiting, s.patience())
	if err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	for i, c := range led {
		if waiting[2+i].Revents != 0 {
			if err := s.relayStop(c); err != nil {
				return err
			}
		}
	}
	if waiting[0].Revents != 0 || ready == 0 {
		_, _ = unix.Read(children, make([]byte, 8)) // it is empty after a timeout
		if err := s.reap(); err != nil {
			return err
		}
	}
	if waiting[1].Revents == 0 {
		return nil
	}
	m, err := s.conn.Receive()
	if err != nil {
		return err
	}
	return s.handle(m)
}

// protect keeps commands away from this process, which has their uid.
func protect(name string) error {
	// Told this way, Go leaves these signals alone in a child too.
	signal.Ignore(inheritable()...)
	dropSignals()
	return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), role.NameProcess(name))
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

func (s *server) handle(m private.Message) error {
	switch {
	case m.Start != nil:
		defer m.CloseFiles()
		return s.start(m.Start, m.Files)
	case m.Foreground != nil:
		s.foreground(m.Foreground.ID)
		return nil
	case m.Rest != nil:
		role.ReleaseMemory()
		return nil
	case m.Signal != nil:
		return s.signal(m.Signal)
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
func (s *server) start(request *private.Start, files []*os.File) error {
	count := max(0, len(files)-len(request.Inherited))
	streams, twins, err := s.site.admit(files[:count:count], request.Last)
	if err != nil {
		return s.conn.Answer(err)
	}
	started := &command{id: request.ID, twins: twins}
	pid, master, err := s.launch(started, request, streams, files[count:])
	if err != nil {
		started.release()
		return s.conn.Answer(err)
	}
	if s.running[pid] = started; request.Last {
		s.only, s.draining[request.ID] = true, drain{whole: true}
	}
	ready := private.Message{Ready: &private.Ready{}, Files: master}
	if !request.Last {
		ready.Ready.Mark = uint64(markOf(request.ID))
	}
	defer ready.CloseFiles()
	return s.conn.Send(ready)
}

// launch returns the master of the command's terminal as a list of at most one.
func (s *server) launch(c *command, request *private.Start, streams, inherited []*os.File) (pid int, masters []*os.File, err error) {
	fork := forkFunc(syscall.ForkExec)
	if len(request.Filter) > 0 {
		fork = forkFiltered(request.Filter)
	}
	var slave *os.File
	if request.Terminal != nil {
		var master *os.File
		if master, slave, streams, err = openTerminal(request.Terminal, streams); err != nil {
			return 0, nil, err
		}
		if masters = []*os.File{master}; request.Last {
			err = s.lead(slave)
		} else {
			fork = c.leader.start
			defer slave.Close()
		}
	}
	if !request.Last {
		defer markOf(c.id).wear()()
	}
	if err == nil {
		pid, err = s.site.confined(streams, request.Last, func() (int, error) { return spawn(fork, request, slices.Concat(streams, inherited), slave) })
	}
	if err != nil {
		wire.CloseAll(masters)
	}
	return pid, masters, err
}

// find returns nil for a command that has ended.
func (s *server) find(id private.CommandID) (pid int, c *command) {
	for pid, c := range s.running {
		if c.id == id {
			return pid, c
		}
	}
	return 0, nil
}

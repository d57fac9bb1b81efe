package session

import (
	"cmp"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/report"
)

var errLost = errors.New("the sandbox's first process ended before the command started")

// A Session starts commands through one nsinit.
type Session struct {
	// Ready, after Confine, returns once nsinit can take commands.
	Ready func() error
	// Confined is nsinit's answer to Confine, once Ready has succeeded.
	Confined *private.Ready
	// Ended is the reaper's last message, if it sent one. It may be read once Done is closed.
	Ended *private.Ended
	// InitPID is nsinit's id on the host, if it has a network namespace.
	InitPID int

	conn *private.Conn
	// answers carries nsinit's answer to each request, and is closed when nsinit is gone.
	answers chan private.Message
	lost    chan struct{}
	// hasProcesses says whether any process was left in the sandbox, as of nsinit's last message.
	hasProcesses atomic.Bool
	// onListener is the function that OnListener was given.
	onListener func(*os.File, error)
	// starting keeps answers in the order of their requests.
	starting sync.Mutex

	mu     sync.Mutex
	lastID private.CommandID
	live   map[private.CommandID]*process
}

// New takes over conn.
func New(conn *private.Conn) *Session {
	s := &Session{
		conn:    conn,
		lost:    make(chan struct{}),
		answers: make(chan private.Message, 1),
		live:    map[private.CommandID]*process{},
	}
	go s.listen()
	return s
}

// Confine sends nsinit its restrictions, in a Confine or a ConfineReaper. Ready or the first Start returns the outcome.
func (s *Session) Confine(restrictions private.Message) {
	sendErr := s.conn.Send(restrictions)
	if sendErr != nil {
		s.conn.Hangup()
	}
	s.Ready = sync.OnceValue(func() error {
		m, err := s.answer()
		if err != nil {
			return err
		}
		s.Confined = m.Ready
		return sendErr
	})
}

// Start returns once the command runs. If nsinit dies with the request in hand, the
// command may have run, so that is no error: the Process has ended with its sandbox.
func (s *Session) Start(command backend.Command) (backend.Process, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	p := s.add()
	request := private.Message{Start: &private.Start{
		ID:       p.id,
		Args:     rawtext.Convert[rawtext.String](command.Args),
		Env:      rawtext.Convert[rawtext.String](command.Env),
		Dir:      rawtext.String(command.Dir),
		Umask:    command.Umask,
		Ignored:  command.Ignored,
		Terminal: command.Terminal,
		Filter:   command.Filter,
		Only:     command.Only,
	}, Files: append(command.Terminal.OtherStreams(command.Streams), command.Inherited...)}
	if command.Extra != nil {
		request.Files = append(request.Files, command.Extra)
		request.Start.Inherited = []int{len(command.Streams)}
	}
	for _, file := range command.Inherited {
		request.Start.Inherited = append(request.Start.Inherited, int(file.Fd()))
	}
	if !command.Only {
		// Nsinit waits for a new process to execute its program, and before that another command can stop it.
		defer role.KeepRunning()()
	}
	if err := s.start(p, request); err != nil {
		s.remove(p.id)
		return nil, report.WithCode(cmp.Or(startCodes[private.CauseOf(err)], report.CodeFailed), err)
	}
	return p, nil
}

// start sends the request for p, and waits for the answer.
func (s *Session) start(p *process, request private.Message) error {
	sendErr := s.conn.Send(request)
	if err := s.Ready(); err != nil {
		return err
	}
	// If nsinit has hung up, its last answer says why.
	hungUp := errors.Is(sendErr, syscall.EPIPE) || errors.Is(sendErr, syscall.ECONNRESET)
	if sendErr != nil && !hungUp {
		return sendErr
	}
	answer, err := s.answer()
	if sendErr == nil && errors.Is(err, errLost) {
		s.remove(p.id)
		return nil
	}
	if err != nil {
		return err
	}
	p.mark = answer.Ready.Mark
	if len(answer.Files) > 0 {
		p.terminal = answer.Files[0]
	}
	return nil
}

// startCodes classify nsinit's reasons for not starting a command.
var startCodes = map[private.Cause]report.Code{
	private.CauseNotFound:      report.CodeNotFound,
	private.CauseNotExecutable: report.CodeNotExecutable,
	private.CauseTerminal:      report.CodeNoTerminal,
	private.CauseDir:           report.CodeNoDirectory,
	private.CauseNoResources:   report.CodeLimitReached,
}

// answer waits for nsinit's next answer. Unless there is an error, that is a Ready.
func (s *Session) answer() (private.Message, error) {
	switch m := <-s.answers; {
	case m.Failed != nil:
		return m, m.Failed
	case m.Ready == nil:
		return m, errLost
	default:
		return m, nil
	}
}

// SignalAll implements backend.Shareable.
func (s *Session) SignalAll(signal syscall.Signal) (drained <-chan backend.Event) {
	p := s.add()
	p.signal(signal, private.ScopeSandbox)
	return p.events
}

// OnListener implements backend.Notifier.
func (s *Session) OnListener(take func(*os.File, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onListener = take
}

func (s *Session) deliverListener(m private.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.onListener == nil:
		m.CloseFiles()
	case len(m.Files) == 1:
		s.onListener(m.Files[0], nil)
	default:
		s.onListener(nil, errors.New(m.Listening.Error))
	}
}

// ReleaseMemory implements backend.Shareable.
func (s *Session) ReleaseMemory() {
	_ = s.conn.Send(private.Message{Idle: &struct{}{}}) // If nsinit is gone, Done tells of that.
}

// Empty implements backend.Shareable.
func (s *Session) Empty() bool { return !s.hasProcesses.Load() }

// Done implements backend.Shareable.
func (s *Session) Done() <-chan struct{} { return s.lost }

// Close hangs up, which makes nsinit end.
func (s *Session) Close() {
	s.conn.Hangup()
	for range s.answers {
		continue // This ends when listen has returned.
	}
	// A published port may be asking for a socket just now.
	s.starting.Lock()
	defer s.starting.Unlock()
	s.conn.Close()
}

func (s *Session) listen() {
	defer close(s.answers)
	defer s.removeAll()
	defer close(s.lost)
	for {
		m, err := s.conn.Receive()
		switch {
		case errors.Is(err, wire.ErrLostFiles):
			logrus.Warn(err) // The sandbox ends, and would pass for one that was killed.
			return
		case err != nil:
			return
		case m.Event != nil:
			s.hasProcesses.Store(!m.Event.Empty)
			s.deliver(m.Event)
		case m.Listening != nil:
			s.deliverListener(m)
		case m.Ended != nil:
			s.Ended = m.Ended
		case m.Log != nil:
			m.Log.Print("nsinit")
		default:
			if m.Ready != nil && m.Ready.Mark != 0 {
				s.hasProcesses.Store(true)
			}
			s.answers <- m
		}
	}
}

func (s *Session) add() *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	p := &process{session: s, id: s.lastID, events: make(chan backend.Event, maxPendingEvents)}
	s.live[p.id] = p
	return p
}

func (s *Session) deliver(event *private.Event) {
	s.mu.Lock()
	if p := s.live[event.ID]; p != nil {
		p.post(event)
	}
	s.mu.Unlock()
	if event.Drained {
		s.remove(event.ID)
	}
}

func (s *Session) remove(id private.CommandID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.live[id]; p != nil {
		close(p.events)
		delete(s.live, id)
	}
}

func (s *Session) removeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.live {
		close(p.events)
	}
	clear(s.live)
}

package session

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/report"
)

var errLost = errors.New("the sandbox's first process ended before the command started")

// A Session starts commands through one nsinit.
type Session struct {
	// Ready, after Confine, returns once nsinit can take commands.
	Ready func() error

	conn *private.Conn
	// answers carries nsinit's verdict on each Start, and is closed when it is gone.
	answers chan private.Message
	lost    chan struct{}
	// inhabited follows nsinit's messages in their order.
	inhabited atomic.Bool
	// listening takes each word on a filter with a listener.
	listening func(*os.File, error)
	// starting keeps answers in the order of their requests.
	starting sync.Mutex

	mu     sync.Mutex
	lastID private.CommandID
	live   map[private.CommandID]*process
}

// New takes over conn.
func New(conn *private.Conn) *Session {
	s := &Session{conn: conn, lost: make(chan struct{}), answers: make(chan private.Message, 1), live: map[private.CommandID]*process{}}
	go s.listen()
	return s
}

// Confine hands nsinit its walls, in a Confine or a Bind. Ready or the first Start tells how it took them.
func (s *Session) Confine(walls private.Message) {
	sendErr := s.conn.Send(walls)
	if sendErr != nil {
		s.conn.Hangup()
	}
	s.Ready = sync.OnceValue(func() error {
		_, err := s.answer()
		return cmp.Or(err, sendErr)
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
		Last:     command.Only,
	}, Files: append(command.Terminal.OtherStreams(command.Streams), command.Inherited...)}
	for _, file := range command.Inherited {
		request.Start.Inherited = append(request.Start.Inherited, int(file.Fd()))
	}
	if !command.Only {
		defer keepMoving()()
	}
	err := s.conn.Send(request)
	sent := err == nil
	// If nsinit has hung up, its last answer says why.
	if refusal := s.Ready(); refusal != nil {
		err = refusal
	} else if sent || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		var ready private.Message
		if ready, err = s.answer(); err == nil {
			p.terminal, p.mark = append(ready.Files, nil)[0], ready.Ready.Mark
		} else if sent && errors.Is(err, errLost) {
			s.remove(p.id)
			return p, nil
		}
	}
	if err != nil {
		s.remove(p.id)
		return nil, report.WithCode(cmp.Or(startCodes[private.CauseOf(err)], report.CodeFailed), err)
	}
	return p, nil
}

// startCodes classify nsinit's reasons for not starting a command.
var startCodes = map[private.Cause]report.Code{
	private.CauseNotFound:      report.CodeNotFound,
	private.CauseNotExecutable: report.CodeNotExecutable,
	private.CauseTerminal:      report.CodeNoTerminal,
	private.CauseDir:           report.CodeNoDirectory,
	private.CauseFull:          report.CodeLimitReached,
}

// keepMoving continues cordon's own processes, until stop. nsinit waits for a new
// process to execute its program, and before that another command can stop it. One
// that is stopped again and again is killed.
func keepMoving() (stop func()) {
	const interval, chances = 100 * time.Millisecond, 5
	stopped := make(chan struct{})
	first := time.AfterFunc(interval, func() {
		for continued := map[int]int{}; ; {
			for _, pid := range orphans.Find(func(name string, stopped bool) bool { return stopped && strings.HasPrefix(name, "cordon:") }) {
				signal := syscall.SIGCONT
				if continued[pid]++; continued[pid] > chances {
					signal = syscall.SIGKILL
				}
				_ = syscall.Kill(pid, signal) // it may have ended
			}
			select {
			case <-stopped:
				return
			case <-time.After(interval):
			}
		}
	})
	return func() {
		first.Stop()
		close(stopped)
	}
}

// answer returns a Ready.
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
	p.signal(signal, private.ReachSandbox)
	return p.events
}

// OnListener implements backend.Notifier.
func (s *Session) OnListener(take func(*os.File, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listening = take
}

func (s *Session) deliverListener(m private.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.listening == nil:
		m.CloseFiles()
	case len(m.Files) == 1:
		s.listening(m.Files[0], nil)
	default:
		s.listening(nil, errors.New(m.Listening.Error))
	}
}

// ReleaseMemory implements backend.Shareable.
func (s *Session) ReleaseMemory() {
	_ = s.conn.Send(private.Message{Rest: &struct{}{}}) // if nsinit is gone, Done tells of that
}

// Empty implements backend.Shareable.
func (s *Session) Empty() bool { return !s.inhabited.Load() }

// Done implements backend.Shareable.
func (s *Session) Done() <-chan struct{} { return s.lost }

// Close hangs up, which makes nsinit end.
func (s *Session) Close() {
	s.conn.Hangup()
	for range s.answers {
		continue // until listen has returned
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
		case err != nil:
			return
		case m.Event != nil:
			s.inhabited.Store(!m.Event.Alone)
			s.deliver(m.Event)
		case m.Listening != nil:
			s.deliverListener(m)
		case m.Log != nil:
			m.Log.Print("nsinit")
		default:
			if m.Ready != nil && m.Ready.Mark != 0 {
				s.inhabited.Store(true)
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

package session

import (
	"errors"
	"sync"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
)

var errLost = errors.New("the sandbox's PID 1 ended before the command started")

// A Session starts commands through one nsinit.
type Session struct {
	conn *protocol.Conn
	// answers carries nsinit's verdict on each Start, and is closed when it is gone.
	answers chan error
	// starting keeps answers in the order of their requests.
	starting sync.Mutex

	mu     sync.Mutex
	lastID protocol.CommandID
	live   map[protocol.CommandID]*process
}

// New takes over conn.
func New(conn *protocol.Conn) *Session {
	s := &Session{conn: conn, answers: make(chan error, 1), live: map[protocol.CommandID]*process{}}
	go s.listen()
	return s
}

// Confine hands nsinit its walls.
func (s *Session) Confine(walls *protocol.Confine) error {
	if s.conn.Send(protocol.Message{Confine: walls}) != nil {
		return s.lastWords()
	}
	return nil
}

// Start returns once the command runs.
func (s *Session) Start(command backend.Command) (backend.Process, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	p := s.add()
	err := s.conn.Send(protocol.Message{Files: command.Streams[:], Start: &protocol.Start{
		ID:      p.id,
		Args:    rawtext.Convert[rawtext.String](command.Args),
		Env:     rawtext.Convert[rawtext.String](command.Env),
		Dir:     rawtext.String(command.Dir),
		Umask:   command.Umask,
		Ignored: command.Ignored,
	}})
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		err = s.lastWords()
	} else if err == nil {
		var answered bool
		if err, answered = <-s.answers; !answered {
			err = errLost
		}
	}
	if err != nil {
		s.remove(p.id)
		return nil, err
	}
	return p, nil
}

// lastWords returns why nsinit hung up.
func (s *Session) lastWords() error {
	if err := <-s.answers; err != nil {
		return err
	}
	return errLost
}

// Close hangs up, which makes nsinit end.
func (s *Session) Close() {
	s.conn.Hangup()
	for range s.answers {
		continue // until listen has returned
	}
	s.conn.Close()
}

func (s *Session) listen() {
	defer close(s.answers)
	defer s.removeAll()
	for {
		m, err := s.conn.Receive()
		m.CloseFiles()
		switch {
		case err != nil:
			return
		case m.Event != nil:
			s.deliver(m.Event)
		case m.Log != nil:
			m.Log.Print("nsinit")
		case m.Failed != nil:
			s.answers <- m.Failed
		case m.Ready != nil:
			s.answers <- nil
		}
	}
}

func (s *Session) add() *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	p := &process{conn: s.conn, id: s.lastID, events: make(chan backend.Event, maxPendingEvents)}
	s.live[p.id] = p
	return p
}

func (s *Session) deliver(event *protocol.Event) {
	s.mu.Lock()
	if p := s.live[event.ID]; p != nil {
		p.post(event)
	}
	s.mu.Unlock()
	if event.Drained {
		s.remove(event.ID)
	}
}

func (s *Session) remove(id protocol.CommandID) {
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

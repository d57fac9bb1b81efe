package named

import (
	"context"
	"errors"
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/server"
	"github.com/cordon-sandbox/cordon/report"
)

// serveClient answers one connection until the client has gone.
func (s *namedSandbox) serveClient(conn *control.Conn) {
	server.Server{
		Run:   s.run,
		Admit: s.admit,
		Handlers: map[control.Kind]server.Handler{
			control.KindAllow:  s.allow,
			control.KindStatus: s.service.status,
			control.KindUndo:   s.undo,
			control.KindDown:   s.down,
		},
	}.Serve(conn)
}

// admit refuses a request if the sandbox is ending. Otherwise it stops the idle clock until release.
func (s *namedSandbox) admit() (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reason := context.Cause(s.life); reason != nil {
		return nil, fmt.Errorf("%w: %s is ending, since %w", control.ErrEnded, s.name, reason)
	}
	s.requests.Add(1)
	s.active++
	s.memoryTimer.Stop()
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
	return s.release, nil
}

func (s *namedSandbox) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests.Done()
	s.active--
	if s.active > 0 {
		return
	}
	s.memoryTimer.Reset(releaseMemoryAfter)
	if s.idleTimer != nil {
		s.idleTimer.Reset(s.idleTimeout)
	}
}

// run is the Instance's Runner, and also tells a command why the sandbox ended under it.
func (s *namedSandbox) run(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
	if name := c.Request.Name; name != "" && name != s.name {
		return control.BadRequest("this is the sandbox %s, and the command is for %.80q", s.name, name)
	}
	if err := s.instance.Run(ctx, c, rec); err != nil {
		if s.life.Err() != nil {
			return s.endedError(context.Cause(s.life)) // The end came before the command could start.
		}
		return err
	}
	switch {
	case rec.Code == report.CodeSandboxKilled:
		<-s.closed
		if s.outOfMemory {
			rec.Outcome = report.OOM
		}
		rec.SetError(s.endedError(s.exitReason()))
	case s.life.Err() != nil && rec.ExitCode != 0:
		rec.SetError(s.endedError(context.Cause(s.life)))
	}
	return nil
}

func (s *namedSandbox) endedError(reason error) error {
	return report.WithCode(report.CodeSandboxEnded, fmt.Errorf("the sandbox %s has ended: %w", s.name, reason))
}

func (s *namedSandbox) allow(m control.Message, reply server.Reply) error {
	release, err := s.admit()
	if err != nil {
		return err
	}
	sent := reply(control.KindDone, s.service.allow(m))
	go func() {
		<-sent
		release()
	}()
	return nil
}

func (s *namedSandbox) undo(m control.Message, reply server.Reply) error {
	var request control.Undo
	if err := m.DecodeStrictly(&request); err != nil {
		return err
	}
	release, err := s.admit()
	if err != nil {
		return err
	}
	// An undo can take long, and the connection's commands must stay within reach.
	go func() {
		defer release()
		rec := supervisor.NewRecorder(nil)
		undone, err := s.instance.Undo(request, rec)
		if err == nil {
			reply(control.KindUndone, undone)
		}
		<-reply(control.KindDone, rec.Finish(err))
	}()
	return nil
}

func (s *namedSandbox) down(_ control.Message, reply server.Reply) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.downWaiters = append(s.downWaiters, reply)
	s.end(errors.New("`cordon down` ended it"))
	return nil
}

//go:build cgo

package keeper

import (
	"errors"
	"io"
	"os"
	"sync"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/specs"
)

// Main is the keeper's whole life. It returns once the sandbox has been cleaned up.
// A failure to build the sandbox goes to the supervisor, and is not returned.
//
// The goroutine must be locked to the main thread: PID 1 dies with the thread that started it.
func Main() error {
	conn := private.Inherited()
	if err := role.NameProcess(role.Keeper); err != nil {
		return err
	}
	// libcontainer passes this on to its init, which needs only one processor.
	if err := os.Setenv("GOMAXPROCS", "1"); err != nil {
		return err
	}
	// The stage does not depend on the spec, so it is mounted while the supervisor works that out.
	stageErr := mountStage()

	// From here on, a send fails only if the supervisor is gone. Then the clean-up is all that matters.
	begin, err := conn.Receive()
	if err != nil || begin.Begin == nil || len(begin.Files) != 1 {
		return nil //nolint:nilerr // The supervisor has given up.
	}
	forwardLog(conn, begin.Begin.Debug)
	request := sync.OnceValues(func() (*request, error) { return receiveUp(conn) })
	s := &sandbox{}
	var ready *private.Ready
	if err = stageErr; err == nil {
		ready, err = s.bringUp(begin.Begin.Outline, request, begin.Files[0])
	}
	begin.CloseFiles()
	if _, requestErr := request(); err != nil {
		s.tearDown()
		if !errors.Is(requestErr, io.EOF) {
			_ = conn.Answer(err)
		}
		return nil
	}
	_ = conn.Send(private.Message{Ready: ready})

	// The sandbox has its own copy of the mounts by now, so some clean-up can overlap with nsinit's start.
	unmountRootfs()
	s.view.PrepareRelease()

	s.serve(conn)
	_ = conn.Send(private.Message{Ended: &s.ended})
	return nil
}

// A request is a decoded Up.
type request struct {
	spec   *specs.Spec
	caller private.Caller
}

func receiveUp(conn *private.Conn) (*request, error) {
	m, err := conn.Receive()
	if err != nil {
		return nil, err
	}
	if m.Up == nil {
		return nil, io.EOF // The supervisor has given up.
	}
	spec, err := specs.Decode(m.Up.Spec)
	logrus.Debug("step: the keeper has the spec")
	return &request{spec: spec, caller: m.Up.Caller}, err
}

// serve returns once the sandbox has ended and been cleaned up. One goroutine keeps the guards, and
// another reads the supervisor's messages. Either kills PID 1 when it cannot go on.
func (s *sandbox) serve(conn *private.Conn) {
	jobs := make(chan func())
	initEnded := make(chan struct{})
	guardErr := make(chan error, 1)
	go func() {
		err := s.keepGuards(jobs, initEnded)
		if err != nil {
			s.kill()
		}
		guardErr <- err
	}()
	var end private.EndMarker
	supervisorDone := make(chan struct{})
	go func() {
		defer close(supervisorDone)
		receiveUntilDown(conn, &end, func(request private.Message) {
			select {
			case jobs <- func() { _ = conn.Send(s.answer(request)) }:
			case <-initEnded:
				_ = conn.Answer(errors.New("the sandbox has ended"))
			}
		})
		s.kill()
	}()
	// Once PID 1 can be reaped, the kernel has ended all the other processes.
	_, _ = s.init.Wait()
	end.Mark()
	s.initReaped = true
	close(initEnded)
	if err := <-guardErr; err != nil {
		s.ended.Error = rawtext.String(err.Error() + "; cordon ended the run")
	}
	s.tearDown()
	<-supervisorDone
}

// receiveUntilDown handles the supervisor's messages until it sends Down or dies.
// If it dies, it may have left the user's terminal raw, so that is restored.
func receiveUntilDown(conn *private.Conn, end *private.EndMarker, onRequest func(private.Message)) {
	var userTerminal private.Message
	for {
		m, err := conn.Receive()
		switch {
		case err != nil && len(userTerminal.Files) == 1:
			terminal.Rescue(userTerminal.Files[0], userTerminal.Terminal.Modes)
			return
		case err != nil, m.Down != nil:
			return
		case m.Idle != nil:
			role.ReleaseMemory()
		case m.Guard != nil, m.View != nil:
			onRequest(m)
		case m.MarkEnd != nil:
			end.Take(m)
		case m.Terminal != nil:
			userTerminal.CloseFiles()
			userTerminal = m
		}
	}
}

func (s *sandbox) kill() {
	_ = s.init.Signal(unix.SIGKILL) // This fails only if it has ended already.
}

// forwardLog sends the debug log to the supervisor, which knows where the user wants it.
func forwardLog(conn *private.Conn, debug bool) {
	logrus.SetOutput(io.Discard)
	if debug {
		logrus.SetLevel(logrus.DebugLevel)
		logrus.AddHook(logHook{conn})
	}
}

type logHook struct{ conn *private.Conn }

func (logHook) Levels() []logrus.Level { return logrus.AllLevels }

func (h logHook) Fire(entry *logrus.Entry) error {
	text := entry.Message
	if err, failed := entry.Data[logrus.ErrorKey].(error); failed {
		text += ": " + err.Error()
	}
	_ = h.conn.Send(private.Message{Log: &private.Log{Text: rawtext.String(text)}}) // Nobody is left to tell.
	return nil
}

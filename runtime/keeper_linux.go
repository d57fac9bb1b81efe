//go:build cgo

package runtime

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// Keep is the keeper's whole life. Started as root of a mount namespace of its
// own, it builds the sandbox that the supervisor asks for, renews its guards, and
// cleans up after it, also when the supervisor has been killed.
//
// The goroutine must be locked to the main thread: PID 1 dies with the thread
// that started it.
func Keep() error {
	conn := private.Inherited()
	if err := role.NameProcess(role.Keeper); err != nil {
		return err
	}
	// libcontainer hands this on to its init, which has no use for more.
	if err := os.Setenv("GOMAXPROCS", "1"); err != nil {
		return err
	}
	// The stage does not depend on the spec, which is still being worked out.
	stage, stageErr := newStage()
	request, err := conn.Receive()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil && (request.Up == nil || len(request.Files) != 1) {
		err = errors.New("unexpected message from the supervisor")
	}
	s := &sandbox{stage: stage}
	var ready *private.Ready
	if err = cmp.Or(err, stageErr); err == nil {
		sendLog(conn, request.Up.Debug)
		ready, err = s.bringUp(request.Up, request.Files[0])
		request.CloseFiles()
	}
	// If the supervisor is gone, these sends fail, and the clean-up is all that matters.
	if err != nil {
		s.tearDown()
		_ = conn.Answer(err)
		return nil
	}
	_ = conn.Send(private.Message{Ready: ready})
	s.settle()
	s.serve(conn)
	_ = conn.Send(private.Message{Ended: &s.ended})
	return nil
}

// settle uses the time in which nsinit starts. The sandbox has its own copy of the mounts by now.
func (s *sandbox) settle() {
	s.stage.unmountRoot()
	s.view.Settle()
}

// serve returns once the sandbox has ended and been cleaned up.
func (s *sandbox) serve(conn *private.Conn) {
	jobs, stop, watched := make(chan func()), make(chan struct{}), make(chan error, 1)
	go func() {
		err := s.watchGuards(jobs, stop)
		if err != nil {
			s.kill()
		}
		watched <- err
	}()
	listened := make(chan struct{})
	go func() {
		defer close(listened)
		awaitDown(conn, func(request *private.Guard) {
			select {
			case jobs <- func() { _ = conn.Send(s.guard(request)) }:
			case <-stop:
				_ = conn.Answer(errors.New("the sandbox has ended"))
			}
		})
		s.kill()
	}()
	// Once PID 1 can be reaped, the kernel has ended all the others.
	_, _ = s.init.Wait()
	s.reaped = true
	close(stop)
	if err := <-watched; err != nil {
		s.ended.Error = rawtext.String(err.Error() + "; cordon ended the run")
	}
	s.tearDown()
	<-listened
}

// awaitDown returns when the supervisor is done, or dead. A dead one may have
// left the user's terminal raw.
func awaitDown(conn *private.Conn, guard func(*private.Guard)) {
	var host private.Message
	for {
		m, err := conn.Receive()
		switch {
		case err != nil && len(host.Files) == 1:
			terminal.Rescue(host.Files[0], host.Terminal.Modes)
			return
		case err != nil, m.Down != nil:
			return
		case m.Rest != nil:
			role.ReleaseMemory()
		case m.Guard != nil:
			guard(m.Guard)
		case m.Terminal != nil:
			host.CloseFiles()
			host = m
		}
	}
}

func (s *sandbox) kill() {
	_ = s.init.Signal(unix.SIGKILL) // fails only if it has ended already
}

// sendLog routes the log to the supervisor, since the keeper has no streams.
func sendLog(conn *private.Conn, debug bool) {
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
	_ = h.conn.Send(private.Message{Log: &private.Log{Text: rawtext.String(text)}}) // nobody is left to tell
	return nil
}

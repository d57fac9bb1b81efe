package session_test

import (
	"os"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/session"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// startWith starts a command through a fake nsinit, which takes its restrictions, reads so many more
// messages, and dies.
func startWith(t *testing.T, reads int) (backend.Process, error) {
	t.Helper()
	near, far, err := private.Pair()
	testhost.Must(t, err)
	s := session.New(near)
	dead := make(chan struct{})
	t.Cleanup(s.Close)
	go func() {
		defer close(dead)
		nsinit := private.NewConn(far)
		defer nsinit.Close()
		_, err := nsinit.Receive()
		_ = nsinit.Answer(err) // Ready, below, reports a failure.
		for range reads {
			m, _ := nsinit.Receive()
			m.CloseFiles()
		}
	}()
	s.Confine(private.Message{ConfineReaper: &private.ConfineReaper{}})
	testhost.Must(t, s.Ready())
	if reads == 0 {
		<-dead
	}
	return s.Start(backend.Command{
		Args: []string{"true"}, Streams: [3]*os.File{os.Stdin, os.Stdout, os.Stderr}, Only: true,
	})
}

func TestACommandThatMayHaveRunHasStarted(t *testing.T) {
	process, err := startWith(t, 1)
	testhost.Must(t, err)
	if event, open := <-process.Events(); open {
		t.Errorf("got %+v from a sandbox that is gone", event)
	}
}

func TestACommandThatNobodyTookHasNot(t *testing.T) {
	if _, err := startWith(t, 0); err == nil {
		t.Error("it started")
	}
}

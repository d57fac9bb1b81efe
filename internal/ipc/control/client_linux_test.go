package control

import (
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/report"
)

// startAgainst sends a KindRun to a supervisor that does one last thing, and dies.
func startAgainst(t *testing.T, last func(conn *Conn, fd int) error) *report.Report {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testhost.Must(t, err)
	client, supervisor := NewSocketConn(fds[0]), NewSocketConn(fds[1])
	defer client.Close()
	died := make(chan error)
	go func() { died <- errors.Join(last(supervisor, fds[1]), supervisor.Close()) }()
	result := Start(t.Context(), client, Request{}, nil).Wait(nil)
	testhost.Must(t, <-died)
	return result
}

func TestARunThatWasReadMayHaveRun(t *testing.T) {
	result := startAgainst(t, func(conn *Conn, _ int) error {
		_, err := conn.Receive()
		return err
	})
	if result.Outcome != report.Signalled || result.Code != report.CodeSandboxKilled {
		t.Errorf("got %+v", result)
	}
}

func TestARunThatWasNotReadCanBeTriedAgain(t *testing.T) {
	result := startAgainst(t, func(_ *Conn, fd int) (err error) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, _, err = unix.Recvfrom(fd, make([]byte, 1), unix.MSG_PEEK)
		}
		return err
	})
	if result.Outcome != report.SetupFailed || !errors.Is(result.Err(), ErrEnded) {
		t.Errorf("got %+v", result)
	}
}

func TestAClientSkipsWhatALaterReleaseAdds(t *testing.T) {
	result := startAgainst(t, func(conn *Conn, _ int) error {
		m, err := conn.Receive()
		return errors.Join(err,
			conn.Send("new_kind", m.ID, nil),
			conn.Send(KindStarted, m.ID, map[string]int{"new_field": 1}),
			conn.Send(KindDone, m.ID+1, report.Failure(errors.New("another request's"))),
			conn.Send(KindDone, m.ID, map[string]any{"exit_code": 3, "new_field": 1}))
	})
	if result.ExitCode != 3 || result.Error != "" {
		t.Errorf("got %+v", result)
	}
}

func TestFilesStayWithTheirMessage(t *testing.T) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testhost.Must(t, err)
	near, far := NewSocketConn(fds[0]), NewSocketConn(fds[1])
	defer near.Close()
	defer far.Close()
	// All are sent before any is read, so that one read may take several lines.
	stray := unix.UnixRights(unix.Stdin)
	testhost.Must(t, unix.Sendmsg(fds[0], []byte("no message\n"), stray, nil, 0))
	testhost.Must(t, unix.Sendmsg(fds[0], []byte(`{"kind":"discard"}`+"\n"), stray, nil, 0))
	counts := []int{0, 2, 0, 1, 0}
	for i, count := range counts {
		testhost.Must(t, near.Send(KindDiscard, ID(i), nil, slices.Repeat([]*os.File{os.Stderr}, count)...))
	}
	for range 2 {
		if _, err := far.Receive(); !errors.As(err, new(*MalformedError)) {
			t.Errorf("a line with a file that it does not count gives %v", err)
		}
	}
	for i, count := range counts {
		m, err := far.Receive()
		if err != nil || m.ID != ID(i) || len(m.Files) != count {
			t.Errorf("message %d: got %+v, %v", i, m, err)
		}
		wire.CloseAll(m.Files)
	}
}

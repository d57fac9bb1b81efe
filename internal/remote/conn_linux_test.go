package remote

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/report"
)

// askTheDying sends a Run to a supervisor that does one last thing.
func askTheDying(t *testing.T, last func(*Conn) error) *report.Report {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testhost.Must(t, err)
	client, supervisor, died := newConn(fds[0]), newConn(fds[1]), make(chan error)
	defer client.Close()
	go func() { died <- errors.Join(last(supervisor), supervisor.Close()) }()
	result := client.Ask(Message{Run: &Run{}}).Done
	testhost.Must(t, <-died)
	return result
}

func TestARunThatWasReadMayHaveRun(t *testing.T) {
	result := askTheDying(t, func(c *Conn) error {
		_, err := c.Receive()
		return err
	})
	if result.Outcome != report.Signalled || errors.Is(ErrorOf(result), ErrEnded) {
		t.Errorf("got %+v", result)
	}
}

func TestARunThatWasNotReadCanBeTriedAgain(t *testing.T) {
	result := askTheDying(t, func(c *Conn) (err error) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, _, err = unix.Recvfrom(c.Descriptor(), make([]byte, 1), unix.MSG_PEEK)
		}
		return err
	})
	if result.Outcome != report.SetupFailed || !errors.Is(ErrorOf(result), ErrEnded) {
		t.Errorf("got %+v", result)
	}
}

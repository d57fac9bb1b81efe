//go:build linux

package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A screen is the master of a pseudo-terminal, as a user sees it.
type screen struct {
	t      *testing.T
	master *os.File
	// slave is nil for a terminal that another process made.
	slave *os.File
	seen  string
}

// onTerminal starts cmd as the leader of a session on a terminal of 24 by 80.
// Streams that cmd already has are kept.
func onTerminal(t *testing.T, cmd *exec.Cmd) *screen {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	must(t, err)
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)))
	s := &screen{t: t, master: os.NewFile(uintptr(fd), "master")}
	s.slave, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() {
		s.master.Close()
		s.slave.Close()
	})
	s.resize(24, 80)
	if cmd.Stdin == nil {
		cmd.Stdin = s.slave
	}
	if cmd.Stdout == nil {
		cmd.Stdout = s.slave
	}
	cmd.Stderr = s.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	must(t, cmd.Start())
	return s
}

func (s *screen) resize(rows, columns uint16) {
	s.t.Helper()
	must(s.t, unix.IoctlSetWinsize(int(s.slave.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
}

func (s *screen) press(keys string) {
	s.t.Helper()
	_, err := s.master.WriteString(keys)
	must(s.t, err)
}

// expect reads up to text, and returns what came before it.
func (s *screen) expect(text string) string {
	s.t.Helper()
	must(s.t, s.master.SetReadDeadline(time.Now().Add(patience)))
	for buffer := make([]byte, 4096); ; {
		if before, after, found := strings.Cut(s.seen, text); found {
			s.seen = after
			return before
		}
		n, err := s.master.Read(buffer)
		if err != nil {
			s.t.Fatalf("no %q in %q: %v", text, s.seen, err)
		}
		s.seen += string(buffer[:n])
	}
}

// isCooked reports whether the terminal edits lines and echoes, as it began.
func (s *screen) isCooked() bool {
	s.t.Helper()
	const cooked = unix.ICANON | unix.ECHO | unix.ISIG
	modes, err := unix.IoctlGetTermios(int(s.slave.Fd()), unix.TCGETS)
	must(s.t, err)
	return modes.Lflag&cooked == cooked && modes.Oflag&unix.OPOST != 0
}

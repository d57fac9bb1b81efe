package server

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/pump"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

func isTerminal(file *os.File) bool { return terminal.Is(file) }

// restoreTerminal acts on the KindRestoreTerminal, if any, of a client that has gone.
func restoreTerminal(m control.Message) {
	defer wire.CloseAll(m.Files)
	var settings terminal.Settings
	if len(m.Files) == 1 && m.Decode(&settings) == nil {
		terminal.Rescue(m.Files[0], settings.Modes)
	}
}

// A relayedTerminal is the master of a command's pseudo-terminal, for a client that cannot take a descriptor.
type relayedTerminal struct {
	relay *terminal.Relay
	// keyboard is a copy of the master, whose Close ends a blocked write.
	keyboard *os.File
	// midLine says that the last input did not end a line.
	midLine bool
}

// newRelayedTerminal takes over master, and copies its output to screen.
func newRelayedTerminal(master, screen *os.File) (*relayedTerminal, error) {
	if master == nil {
		return nil, errors.New("the sandbox gave the command no terminal")
	}
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		master.Close()
		return nil, os.NewSyscallError("prepare the terminal", err)
	}
	// This makes both copies non-blocking, so it comes before NewFile.
	relay, err := terminal.NewRelay(master, terminal.Ends{Out: screen})
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	relay.Show()
	return &relayedTerminal{relay: relay, keyboard: os.NewFile(uintptr(fd), "keyboard")}, nil
}

// Write types data.
func (t *relayedTerminal) Write(data []byte) (int, error) {
	last := data[len(data)-1]
	t.midLine = last != '\n' && last != '\r'
	return t.keyboard.Write(data)
}

// Close types the end of the input. In the middle of a line, the first Ctrl-D only sends that line.
func (t *relayedTerminal) Close() error {
	keys := "\x04"
	if t.midLine {
		keys += keys
	}
	_, err := t.keyboard.WriteString(keys)
	return err
}

// resize does nothing once the command has ended.
func (t *relayedTerminal) resize(size control.Size) {
	if raw, err := t.keyboard.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
		})
	}
}

// finish passes on the last output. The master stays open, or background processes would be hung up on.
func (t *relayedTerminal) finish() {
	t.keyboard.Close()
	master := t.relay.Finish()
	_ = master.SetReadDeadline(time.Time{}) // If that fails, so does the first read.
	go pump.Drain(io.Discard, master)
}

//go:build cgo

package nsinit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/internal/terminal"
)

// withTerminal returns a command's three streams, with a new pseudo-terminal
// where asked, and its master as a list of at most one.
//
// PID 1 leads that terminal's session, as a shell would. If the command did, its
// group would be an orphan, which Ctrl-Z does not stop.
func (s *server) withTerminal(asked *protocol.Terminal, files []*os.File) (streams, masters []*os.File, err error) {
	if asked == nil {
		return files, nil, nil
	}
	if s.terminal != nil {
		return nil, nil, errors.New("this sandbox's terminal is taken")
	}
	master, slave, err := terminal.Open(asked.Modes, asked.Rows, asked.Columns)
	if err != nil {
		return nil, nil, protocol.Because(protocol.CauseTerminal, err)
	}
	s.terminal = slave
	for _, isTerminal := range asked.Streams {
		if isTerminal {
			streams = append(streams, slave)
		} else if len(files) > 0 {
			streams, files = append(streams, files[0]), files[1:]
		}
	}
	return streams, []*os.File{master}, os.NewSyscallError("take the terminal", unix.IoctlSetInt(int(slave.Fd()), unix.TIOCSCTTY, 0))
}

// foreground does what a shell's fg does. The command may have ended just now.
func (s *server) foreground(group int) {
	if s.terminal != nil && group > 0 {
		_ = unix.IoctlSetPointerInt(int(s.terminal.Fd()), unix.TIOCSPGRP, group)
		_ = unix.Kill(-group, unix.SIGCONT)
	}
}

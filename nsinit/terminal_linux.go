//go:build cgo

package nsinit

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// openTerminal returns a new pseudo-terminal, and a command's three streams: that
// where asked, and else the next of files.
func openTerminal(asked *terminal.Settings, files []*os.File) (master, slave *os.File, streams []*os.File, err error) {
	if master, slave, err = terminal.Open(asked.Modes, asked.Rows, asked.Columns); err != nil {
		return nil, nil, nil, private.Because(private.CauseTerminal, err)
	}
	for _, isTerminal := range asked.Streams {
		if isTerminal {
			streams = append(streams, slave)
		} else if len(files) > 0 {
			streams, files = append(streams, files[0]), files[1:]
		}
	}
	return master, slave, streams, nil
}

// lead makes this process the leader of its only command.
func (s *server) lead(slave *os.File) error {
	s.terminal = slave
	return os.NewSyscallError("take the terminal", unix.IoctlSetInt(int(slave.Fd()), unix.TIOCSCTTY, 0))
}

// foreground does what a shell's fg does. The command may have ended just now.
func (s *server) foreground(id private.CommandID) {
	switch group, c := s.find(id); {
	case c == nil:
	case c.leader.pid != 0:
		c.leader.foreground()
	case s.terminal != nil:
		_ = unix.IoctlSetPointerInt(int(s.terminal.Fd()), unix.TIOCSPGRP, group)
		_ = unix.Kill(-group, unix.SIGCONT)
	}
}

// relayStop passes on a leader's report. Without a leader, its command is this process's child.
func (s *server) relayStop(c *command) error {
	number, reported := c.leader.read()
	if !reported {
		c.leader.release()
		return nil
	}
	const stopped = 0x7f // in a wait status
	return s.conn.Send(private.Message{Event: &private.Event{ID: c.id, Status: uint32(number)<<8 | stopped}})
}

// continueLeader undoes a command's `kill -STOP $PPID`, which would hide its end.
func (s *server) continueLeader(pid int) {
	for _, c := range s.running {
		if c.leader.pid == pid {
			_ = unix.Kill(pid, unix.SIGCONT) // it is not reaped yet, so this cannot fail
		}
	}
}

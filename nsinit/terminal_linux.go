//go:build cgo

package nsinit

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// launchOnTerminal is launch on a new pseudo-terminal, whose master it returns.
// files are the standard streams that are not to be the terminal.
func (s *server) launchOnTerminal(c *command, request *private.Start, files, inherited []*os.File,
) (pid int, master *os.File, err error) {
	asked := request.Terminal
	master, slave, err := terminal.Open(asked.Modes, asked.Rows, asked.Columns)
	if err != nil {
		return 0, nil, private.Because(private.CauseTerminal, err)
	}
	fork := s.forkFor(request)
	if request.Only {
		// This process leads the session of a sandbox's only command.
		s.terminal = slave
		if err := unix.IoctlSetInt(int(slave.Fd()), unix.TIOCSCTTY, 0); err != nil {
			master.Close()
			return 0, nil, os.NewSyscallError("take the terminal", err)
		}
	} else {
		// A session has one terminal, so each of many commands gets a leader of its own.
		fork = c.leader.fork(s.confiner.cgroupProcs())
		defer slave.Close()
	}
	pid, err = s.launch(request, fork, withTerminal(asked.Streams, slave, files), inherited, slave)
	if err != nil {
		master.Close()
		return 0, nil, err
	}
	return pid, master, nil
}

// withTerminal returns a command's standard streams: tty where asked, and else the next of files.
func withTerminal(asked [3]bool, tty *os.File, files []*os.File) (streams []*os.File) {
	for _, isTerminal := range asked {
		if isTerminal {
			streams = append(streams, tty)
		} else if len(files) > 0 {
			streams = append(streams, files[0])
			files = files[1:]
		}
	}
	return streams
}

// foreground does what a shell's fg does. The command may have ended just now.
func (s *server) foreground(id private.CommandID) {
	group, c := s.find(id)
	switch {
	case c == nil:
	case c.leader.pid != 0:
		c.leader.foreground()
	case s.terminal != nil:
		_ = unix.IoctlSetPointerInt(int(s.terminal.Fd()), unix.TIOCSPGRP, group)
		_ = unix.Kill(-group, unix.SIGCONT)
	}
}

// relayStop tells the supervisor that a leader's command has stopped. If the leader has ended instead,
// its command has become this process's child, and collect sees what happens to it.
func (s *server) relayStop(c *command) error {
	number, reported := c.leader.read()
	if !reported {
		c.leader.release()
		return nil
	}
	const stopped = 0x7f // This low byte marks a stop in a wait status.
	return s.conn.Send(private.Message{Event: &private.Event{ID: c.id, Status: uint32(number)<<8 | stopped}})
}

// continueLeader undoes a command's `kill -STOP $PPID`, which would hide its end.
func (s *server) continueLeader(pid int) {
	for _, c := range s.running {
		if c.leader.pid == pid {
			_ = unix.Kill(pid, unix.SIGCONT) // It is not reaped yet, so this cannot fail.
		}
	}
}

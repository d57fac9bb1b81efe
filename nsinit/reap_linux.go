//go:build cgo

package nsinit

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// A drain is the wait for the last of a command's processes to end. The supervisor then gets a Drained event.
type drain struct {
	// wholeSandbox extends the wait to the processes of every command.
	wholeSandbox bool
	// resend is SIGKILL once that has been sent, since a process may have forked just before it.
	// Until then it is 0, which only tests whether a process exists.
	resend syscall.Signal
}

// pollTimeout is in milliseconds, with -1 for none. Some drains get no SIGCHLD, and must be checked by
// the clock: one command's last process need not be this process's child, and a SIGKILL can miss a process.
func (s *server) pollTimeout() int {
	for _, d := range s.draining {
		if !d.wholeSandbox || d.resend != 0 {
			return 10
		}
	}
	return -1
}

// signal carries out a request. It drops kill's errors, since the target may have ended just now.
func (s *server) signal(request *private.Signal) error {
	if request.Scope == private.ScopeTree || request.Scope == private.ScopeSandbox {
		return s.signalAndDrain(request)
	}
	target, c := s.find(request.ID)
	if c == nil {
		return nil
	}
	if request.Scope == private.ScopeGroup {
		if group, err := unix.Getpgid(target); err == nil && group != unix.Getpgrp() {
			target = -group
		}
	}
	_ = unix.Kill(target, request.Signal)
	return nil
}

func (s *server) signalAndDrain(request *private.Signal) error {
	d := s.draining[request.ID]
	if request.Scope == private.ScopeSandbox {
		d.wholeSandbox = true
	}
	if request.Signal == unix.SIGKILL {
		d.resend = unix.SIGKILL
	}
	s.draining[request.ID] = d
	if d.wholeSandbox {
		s.confiner.signalAll(request.Signal)
	} else {
		s.signalMarked(request.ID, request.Signal)
	}
	return s.reap()
}

// signalMarked signals a command and all that it started, and reports whether any of them is left.
func (s *server) signalMarked(id private.CommandID, number syscall.Signal) (found bool) {
	commandPID, c := s.find(id)
	running := c != nil
	found = orphans.SignalSome(number, func(pid int) bool {
		return running && pid == commandPID || markOf(id).isOn(pid)
	})
	return found || running
}

// reap collects every process that has ended, orphans too, and tells the supervisor about its commands
// and drains. It returns errDone once a sandbox for one command is empty.
func (s *server) reap() error {
	events, empty, err := s.collect()
	if err != nil {
		return err
	}
	for id, d := range s.draining {
		if empty || !s.continueDrain(id, d) {
			delete(s.draining, id)
			events = append(events, private.Event{ID: id, Drained: true})
		}
	}
	for _, event := range events {
		event.Empty = empty
		if err := s.conn.Send(private.Message{Event: &event}); err != nil {
			return err
		}
	}
	if empty && s.onlyCommandStarted {
		return errDone
	}
	return nil
}

// continueDrain sends a drain's signal again, and reports whether any of its processes is left.
// The sandbox must not be empty.
func (s *server) continueDrain(id private.CommandID, d drain) (left bool) {
	if !d.wholeSandbox {
		return s.signalMarked(id, d.resend)
	}
	if d.resend != 0 {
		s.confiner.signalAll(d.resend)
	}
	return true
}

// collect returns an event for each command that has stopped or ended. empty says that no child is left.
func (s *server) collect() (events []private.Event, empty bool, err error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED|unix.WALL, nil)
		c := s.running[pid]
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ECHILD):
			return events, true, nil
		case err != nil || pid == 0:
			return events, false, err
		case c != nil:
			events = append(events, private.Event{ID: c.id, Status: uint32(status)})
			if !status.Stopped() {
				c.release()
				delete(s.running, pid)
			}
		case status.Stopped():
			s.continueLeader(pid)
		}
	}
}

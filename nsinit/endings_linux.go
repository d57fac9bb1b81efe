//go:build cgo

package nsinit

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// A drain is the wait for the last of some processes.
type drain struct {
	// whole means all of the sandbox's, and not one command's.
	whole bool
	// repeated is KILL once that was sent, since one may have forked in time, and else 0.
	repeated syscall.Signal
}

// patience is poll's timeout. The last process of one command need not be this
// process's child, so its end must be looked for. So must one that a KILL has missed.
func (s *server) patience() (milliseconds int) {
	for _, d := range s.draining {
		if !d.whole || d.repeated != 0 {
			return 10
		}
	}
	return -1
}

// signal drops kill's errors: its target may have ended just now.
func (s *server) signal(request *private.Signal) error {
	pid, c := s.find(request.ID)
	switch {
	case request.Reach == private.ReachAll, request.Reach == private.ReachSandbox:
		d := s.draining[request.ID]
		if d.whole = d.whole || request.Reach == private.ReachSandbox; request.Signal == unix.SIGKILL {
			d.repeated = unix.SIGKILL
		}
		if s.draining[request.ID] = d; d.whole {
			s.site.signalAll(request.Signal)
		} else {
			s.signalMarked(request.ID, request.Signal)
		}
		return s.reap()
	case c != nil && request.Reach == private.ReachGroup:
		if group, err := unix.Getpgid(pid); err == nil && group != unix.Getpgrp() {
			pid = -group
		}
		_ = unix.Kill(pid, request.Signal)
	case c != nil:
		_ = unix.Kill(pid, request.Signal)
	}
	return nil
}

// signalMarked reaches all that a command started, and reports whether there is any.
func (s *server) signalMarked(id private.CommandID, number syscall.Signal) (found bool) {
	own, c := s.find(id)
	return orphans.SignalSome(number, func(pid int) bool { return c != nil && pid == own || markOf(id).isOn(pid) }) || c != nil
}

// reap collects every process that has ended, orphans too, and tells the
// supervisor about its commands.
func (s *server) reap() error {
	events, alone, err := s.collect()
	if err != nil {
		return err
	}
	for id, d := range s.draining {
		switch {
		case alone, !d.whole && !s.signalMarked(id, d.repeated):
			delete(s.draining, id)
			events = append(events, private.Event{ID: id, Drained: true})
		case d.whole && d.repeated != 0:
			s.site.signalAll(d.repeated)
		}
	}
	for _, event := range events {
		event.Alone = alone
		if err := s.conn.Send(private.Message{Event: &event}); err != nil {
			return err
		}
	}
	if alone && s.only {
		return errDone
	}
	return nil
}

func (s *server) collect() (events []private.Event, alone bool, err error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED|unix.WALL, nil)
		switch c := s.running[pid]; {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ECHILD):
			return events, true, nil
		case err != nil || pid == 0:
			return events, false, err
		case c != nil:
			if events = append(events, private.Event{ID: c.id, Status: uint32(status)}); !status.Stopped() {
				c.release()
				delete(s.running, pid)
			}
		case status.Stopped():
			s.continueLeader(pid)
		}
	}
}

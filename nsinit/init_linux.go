//go:build cgo

package nsinit

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// These are the descriptors that PID 1 inherits from the keeper, after its socket.
const (
	// ExecutableFD is cordon's binary, through which libcontainer executes Serve's stage.
	ExecutableFD = private.SocketFD + 1 + iota
	// mountsReadyFD is a pipe that yields a byte once the keeper has made its mounts.
	mountsReadyFD
)

// Serve starts and reaps commands, as a sandbox's PID 1, until the supervisor is done or gone.
// When it returns and the process exits, the kernel ends all that is left in the sandbox.
//
// The goroutine must be locked to its thread. Landlock applies to that thread alone, so it starts every command.
func Serve() error {
	conn := private.Inherited()
	defaults := newCommandDefaults()
	if err := setUpPID1(); err != nil {
		if sendErr := conn.Answer(err); sendErr != nil {
			return err // The supervisor cannot report it, so main must.
		}
		return nil
	}
	_, err := serve(conn, &pid1{conn: conn, defaults: defaults}, defaults)
	return err
}

func setUpPID1() error {
	if err := earlyError(); err != nil {
		return err
	}
	if os.Getpid() != 1 {
		return errors.New("not in a PID namespace of its own")
	}
	if err := protectSelf(role.Init); err != nil {
		return err
	}
	if err := unix.Close(ExecutableFD); err != nil {
		return err
	}
	// The sandbox must not outlive the keeper, which keeps its guards in place.
	return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
}

// pid1 is the confiner in namespaces. It restricts this process, and commands inherit that.
type pid1 struct {
	conn     *private.Conn
	defaults *commandDefaults
	// restrictions are applied with the first command, since Landlock may have to allow its streams.
	restrictions *private.Confine
	restricted   bool
}

func (p *pid1) handle(m private.Message) error {
	switch {
	case m.Socket != nil:
		return p.sendSocket(m.Socket)
	case m.Confine != nil && p.restrictions == nil:
		p.restrictions = m.Confine
		return p.conn.Answer(nil)
	default:
		return errUnexpected
	}
}

// sendSocket gives the supervisor a new socket, which stays in the sandbox's network namespace.
func (p *pid1) sendSocket(asked *private.Socket) error {
	family, kind := unix.AF_INET, unix.SOCK_STREAM
	if asked.IPv6 {
		family = unix.AF_INET6
	}
	if asked.Routing || asked.Listing {
		family = unix.AF_NETLINK
	}
	if asked.Datagram || family == unix.AF_NETLINK {
		kind = unix.SOCK_DGRAM
	}
	protocol := 0
	if asked.Listing {
		protocol = unix.NETLINK_SOCK_DIAG
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return p.conn.Answer(os.NewSyscallError("socket", err))
	}
	ready := private.Message{Ready: &private.Ready{}, Files: []*os.File{os.NewFile(uintptr(fd), "socket")}}
	defer ready.CloseFiles()
	return p.conn.Send(ready)
}

func (p *pid1) prepare(streams []*os.File, only bool) ([]*os.File, []reopenedFile, error) {
	if !p.restricted {
		if err := p.restrictFor(streams, only); err != nil {
			return nil, nil, err
		}
		p.restricted = true
	}
	streams, reopened := reopenStreams(streams)
	return streams, reopened, nil
}

func (p *pid1) restrictFor(streams []*os.File, only bool) error {
	if only {
		return p.restrict(streams)
	}
	// Landlock gets no rule for the first command's streams, or later commands could open them too.
	if err := p.restrict(nil); err != nil {
		return err
	}
	return loadServerProtection(false)
}

// restrict applies the limit on processes, Landlock and seccomp, in that order.
func (p *pid1) restrict(streams []*os.File) error {
	r := p.restrictions
	if r == nil {
		return errNoRestrictions
	}
	p.defaults.score = r.OOMScore
	if r.DefaultPids > 0 {
		if err := p.defaults.capProcesses(r.DefaultPids); err != nil {
			return fmt.Errorf("cap the processes: %w", err)
		}
	}
	if r.Pids > 0 {
		if err := prepareForLimit(r); err != nil {
			return fmt.Errorf("limit the processes: %w", err)
		}
	}
	warnings, err := r.Landlock.RestrictThread(streams...)
	for _, warning := range warnings {
		err = errors.Join(err, p.conn.Warn(warning))
	}
	switch {
	case err != nil:
		return err
	case len(r.Seccomp) == 0:
		return nil
	case len(r.Listening) > 0:
		return loadListening(p.conn, r.Listening, r.Seccomp)
	default:
		return r.Seccomp.Load()
	}
}

func (*pid1) startConfined(_ []*os.File, _ bool, start func() (int, error)) (int, error) {
	return start() // This thread was restricted by prepare.
}

func (*pid1) cgroupProcs() []*os.File { return nil }

func (*pid1) signalAll(number syscall.Signal) {
	_ = unix.Kill(-1, number) // This fails only if no process is left.
}

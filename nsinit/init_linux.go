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

// The descriptors that follow the socket.
const (
	// ExecutableFD is the one through which libcontainer starts this stage.
	ExecutableFD = private.SocketFD + 1 + iota
	// gateFD yields a byte once the keeper has made its mounts.
	gateFD
)

// Serve starts and reaps commands, as a sandbox's PID 1, until the supervisor is
// gone. When it returns and the process exits, the kernel ends all that is left.
//
// The goroutine must be locked to its thread, which Landlock binds and which
// therefore starts every command.
func Serve() error {
	conn := private.Inherited()
	err := earlyError()
	if err == nil && os.Getpid() != 1 {
		err = errors.New("not in a PID namespace of its own")
	}
	if err == nil {
		err = errors.Join(protect(role.Init), unix.Close(ExecutableFD), unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0))
	}
	if err == nil {
		_, err = serve(conn, &namespaces{conn: conn})
		return err
	}
	if conn.Answer(err) == nil {
		return nil
	}
	return err
}

// namespaces is the site of PID 1.
type namespaces struct {
	conn *private.Conn
	// walls wait here for the first command.
	walls *private.Confine
	bound bool
}

func (n *namespaces) handle(m private.Message) error {
	switch {
	case m.Socket != nil:
		return n.sendSocket(m.Socket)
	case m.Confine != nil && n.walls == nil:
		n.walls = m.Confine
		return n.conn.Answer(nil)
	default:
		return errUnexpected
	}
}

func (n *namespaces) sendSocket(asked *private.Socket) error {
	family := unix.AF_INET
	if asked.IPv6 {
		family = unix.AF_INET6
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return n.conn.Answer(os.NewSyscallError("socket", err))
	}
	ready := private.Message{Ready: &private.Ready{}, Files: []*os.File{os.NewFile(uintptr(fd), "socket")}}
	defer ready.CloseFiles()
	return n.conn.Send(ready)
}

func (n *namespaces) admit(streams []*os.File, only bool) (_ []*os.File, _ []twin, err error) {
	switch {
	case n.bound:
	case only:
		err = n.bind(streams)
	default:
		// One command's streams are not for the next to open.
		if err = n.bind(nil); err == nil {
			err = shieldServer(false)
		}
	}
	if n.bound = err == nil; err != nil {
		return nil, nil, err
	}
	streams, twins := shield(streams)
	return streams, twins, nil
}

func (n *namespaces) bind(streams []*os.File) error {
	if n.walls == nil {
		return errNoWalls
	}
	if n.walls.Pids > 0 {
		if err := prepareForLimit(n.walls); err != nil {
			return fmt.Errorf("limit the processes: %w", err)
		}
	}
	warnings, err := n.walls.Landlock.RestrictThread(streams...)
	for _, warning := range warnings {
		err = errors.Join(err, n.conn.Warn(warning))
	}
	if err != nil || len(n.walls.Seccomp) == 0 {
		return err
	}
	if len(n.walls.Watching) > 0 {
		return loadWatching(n.conn, n.walls.Watching, n.walls.Seccomp)
	}
	return n.walls.Seccomp.Load()
}

func (*namespaces) confined(_ []*os.File, _ bool, start func() (int, error)) (int, error) {
	return start()
}

func (*namespaces) signalAll(number syscall.Signal) {
	_ = unix.Kill(-1, number) // fails only if none is left
}

//go:build cgo

package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/internal/session"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/specs"
)

// sandbox is the supervisor's hold on a keeper and its nsinit.
type sandbox struct {
	*session.Session
	keeper *keeper
	abi    landlock.ABI
}

// UpSpec builds the sandbox that spec describes. The spec's command is not
// started.
func UpSpec(ctx context.Context, spec *specs.Spec) (backend.Sandbox, error) {
	k, err := startKeeper()
	if err != nil {
		return nil, withRemedy(err)
	}
	s := &sandbox{keeper: k}
	defer context.AfterFunc(ctx, k.kill)()
	if err := s.build(spec); err != nil {
		s.Close()
		return nil, withRemedy(err)
	}
	return s, nil
}

func (s *sandbox) build(spec *specs.Spec) error {
	conn, initSocket, err := protocol.Pair()
	if err != nil {
		return err
	}
	s.Session = session.New(conn)
	err = s.keeper.request(spec, initSocket)
	initSocket.Close()
	if err != nil {
		return err
	}
	walls, err := innerWalls(spec)
	if err != nil {
		return err
	}
	if !walls.Landlock.IsZero() {
		s.abi = landlock.KernelABI()
	}
	if err := s.keeper.await(); err != nil {
		return err
	}
	return s.Confine(walls)
}

// innerWalls compiles the parts of a spec that nsinit enforces.
func innerWalls(spec *specs.Spec) (*protocol.Confine, error) {
	walls := &protocol.Confine{}
	if section := spec.Process.Landlock; section != nil {
		rules, warning, err := section.Fit(landlock.KernelABI())
		if err != nil {
			return nil, err
		}
		if warning != "" {
			logrus.Warn(warning)
		}
		walls.Landlock = rules
	}
	if profile := spec.Linux.Seccomp; profile != nil {
		arch, err := seccomp.ParseArch(runtime.GOARCH)
		if err != nil {
			return nil, err
		}
		if walls.Seccomp, err = seccomp.Compile(profile, arch); err != nil {
			return nil, err
		}
	}
	return walls, nil
}

func (s *sandbox) Start(command backend.Command) (backend.Process, error) {
	process, err := s.Session.Start(command)
	return process, withRemedy(err)
}

func (s *sandbox) LandlockABI() landlock.ABI { return s.abi }

func (s *sandbox) Close() {
	s.keeper.stop()
	if s.Session != nil {
		s.Session.Close()
	}
}

type keeper struct {
	process *os.Process
	conn    *protocol.Conn
}

func startKeeper() (*keeper, error) {
	conn, far, err := protocol.Pair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	defer null.Close()
	// No parent-death signal, which would follow one thread: the keeper watches
	// its socket. Its own session keeps it out of signals to the caller's group.
	attributes := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS}
	if !mayMount() {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getegid(), Size: 1}}
	}
	process, err := os.StartProcess("/proc/self/exe", []string{protocol.RoleKeeper}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1"},
		Files: []*os.File{null, null, os.Stderr, far},
		Sys:   attributes,
	})
	if err != nil {
		return nil, errors.Join(keeperStartError(err), conn.Close())
	}
	return &keeper{process: process, conn: conn}, nil
}

// mayMount reports whether the caller is a root that needs no outer user
// namespace. Only such a keeper can make idmapped mounts.
func mayMount() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && os.Geteuid() == 0 && sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0
}

func keeperStartError(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case unix.EPERM, unix.EACCES, unix.ENOSPC, unix.EUSERS, unix.EINVAL, unix.ENOSYS, unix.EROFS:
		return protocol.Because(protocol.CauseNamespaces, fmt.Errorf("create a user namespace: %w", errno))
	case unix.ENOENT:
		return errors.New("cordon cannot find its own binary at /proc/self/exe; mount /proc")
	default:
		return fmt.Errorf("start the sandbox's keeper: %w", err)
	}
}

func (k *keeper) request(spec *specs.Spec, initSocket *os.File) error {
	// The keeper has no use for the command's arguments and secrets.
	walls := *spec
	walls.Process = &specs.Process{Process: spec.Process.Process}
	walls.Process.Args, walls.Process.Env = nil, nil
	walls.Linux = new(*spec.Linux)
	walls.Linux.Seccomp = nil
	encoded, err := walls.Encode()
	if err != nil {
		return err
	}
	up := &protocol.Up{Spec: encoded, Debug: logrus.IsLevelEnabled(logrus.DebugLevel)}
	return k.conn.Send(protocol.Message{Up: up, Files: []*os.File{initSocket}})
}

func (k *keeper) await() error {
	err := k.conn.Await("keeper")
	if errors.Is(err, io.EOF) {
		return errors.New("the sandbox's keeper ended during set-up; --debug shows how far it got")
	}
	return err
}

func (k *keeper) kill() {
	_ = k.process.Kill() // fails only if it has ended already
}

// stop returns once the keeper has seen the last process out.
func (k *keeper) stop() {
	k.conn.Hangup()
	if _, err := k.process.Wait(); err != nil {
		logrus.WithError(err).Debug("waiting for the keeper")
	}
	k.conn.Close()
}

//go:build cgo

package container

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/cgroup"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/specs"
)

// A keeper is the process that builds a container, and tears it down.
type keeper struct {
	pid  int
	conn *private.Conn
	// nsinit leads to the container's first process, once that runs.
	nsinit *private.Conn
	// requestMu pairs each answer with its request.
	requestMu sync.Mutex
}

// startKeeper lets the keeper begin with an outline of the spec, which may be nil.
func startKeeper(outline *specs.Spec) (_ *keeper, err error) {
	attributes := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	if !mayMount() {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getegid(), Size: 1}}
	}
	begin := &private.Begin{Debug: logrus.IsLevelEnabled(logrus.DebugLevel)}
	nsinit, initSocket, err := private.Pair()
	if err != nil {
		return nil, err
	}
	defer initSocket.Close()
	pid, conn, err := role.Start(role.Keeper, attributes)
	if err != nil {
		nsinit.Close()
		return nil, keeperStartError(err)
	}
	if outline != nil {
		begin.Outline, _ = outline.ForKeeper() // Without one, the keeper waits for the spec.
	}
	_ = conn.Send(private.Message{Begin: begin, Files: []*os.File{initSocket}}) // If the keeper is gone, await says so.
	return &keeper{pid: pid, conn: conn, nsinit: nsinit}, nil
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
		return private.Because(private.CauseNamespaces, fmt.Errorf("create a user namespace: %w", errno))
	default:
		return err
	}
}

func (k *keeper) request(spec *specs.Spec) error {
	encoded, err := spec.ForKeeper()
	if err != nil {
		return err
	}
	return k.conn.Send(private.Message{Up: &private.Up{Spec: encoded, Caller: cgroup.ThisCaller()}})
}

func (k *keeper) await() (*private.Ready, error) {
	m, err := k.conn.Await("keeper")
	if errors.Is(err, io.EOF) || err == nil && m.Ready == nil {
		return nil, errors.New("the sandbox's keeper ended during set-up; --debug shows how far it got")
	}
	return m.Ready, err
}

func (k *keeper) ask(request private.Message) (*private.Checked, error) {
	defer role.KeepRunning()()
	k.requestMu.Lock()
	defer k.requestMu.Unlock()
	_ = k.conn.Send(request) // If the keeper is gone, Await says so.
	m, err := k.conn.Await("keeper")
	if m.Checked == nil && m.Failed == nil {
		return nil, errors.New("the sandbox's keeper has ended")
	}
	return m.Checked, err
}

// stop returns once the sandbox's last process is gone. It returns the keeper's final message,
// or nil if the keeper was killed.
func (k *keeper) stop() *private.Ended {
	k.requestMu.Lock()
	defer k.requestMu.Unlock()
	defer k.conn.Close()
	_ = k.conn.Send(private.Message{Down: &private.Down{}}) // It may have ended by itself.
	m, err := k.conn.Await("keeper")
	if m.Ready != nil {
		m, err = k.conn.Await("keeper") // Set-up was abandoned before Ready was read.
	}
	cleanExit := role.Wait(k.pid)
	if !cleanExit || m.Ended == nil {
		logrus.WithError(err).Debug("the keeper ended without its final message")
	}
	return m.Ended
}

//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// This is sd_notify(3) for a container that runs as a systemd service. The container never gets the service
// manager's own socket, on which it could claim any pid. It gets one of cordon's, which passes on only READY=1.
const (
	notifyVariable = "NOTIFY_SOCKET"
	notifyMount    = "/run/notify"
	notifyName     = "notify.sock"

	// livenessInterval is how soon cordon notices that a container has ended before it was ready.
	livenessInterval = 100 * time.Millisecond
	barrierTimeout   = 30 * time.Second
)

func (r Runtime) notifyDir(id string) string { return filepath.Join(r.stateDir(id), "notify") }

func (r Runtime) offerNotifySocket(id string, spec *rspec.Spec, process *libcontainer.Process) {
	if os.Getenv(notifyVariable) == "" {
		return
	}
	spec.Mounts = append(slices.Clone(spec.Mounts), rspec.Mount{
		Source:      r.notifyDir(id),
		Destination: notifyMount,
		Options:     []string{"bind", "ro", "nosuid", "nodev", "noexec"},
	})
	process.Env = append(process.Env, notifyVariable+"="+notifyMount+"/"+notifyName)
}

func (r Runtime) makeNotifyDir(id string) error {
	if os.Getenv(notifyVariable) == "" {
		return nil
	}
	if err := os.Mkdir(r.notifyDir(id), 0o755); err != nil {
		return err
	}
	return os.Chmod(r.notifyDir(id), 0o755) // Whatever the umask, any user in the container must get in.
}

// A readyRelay passes a container's READY=1 on to the service manager. The zero value does nothing.
type readyRelay struct{ socket *net.UnixConn }

// listenForReady returns the zero value unless both create and this process have a NOTIFY_SOCKET.
func (r Runtime) listenForReady(id string) (readyRelay, error) {
	dir, err := os.Open(r.notifyDir(id))
	if errors.Is(err, fs.ErrNotExist) {
		return readyRelay{}, nil
	}
	if err != nil {
		return readyRelay{}, err
	}
	defer dir.Close()
	if os.Getenv(notifyVariable) == "" {
		return readyRelay{}, nil
	}
	// The real path may be too long for a socket's address.
	path := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), notifyName)
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path})
	if err != nil {
		return readyRelay{}, err
	}
	return readyRelay{socket: socket}, os.Chmod(path, 0o777)
}

func (r readyRelay) close() {
	if r.socket != nil {
		_ = r.socket.Close() // It was only read.
	}
}

// runUntilReady is for a detached container, whose first process becomes the service's main process.
// It returns once the container is ready, or has ended.
func (r readyRelay) runUntilReady(container *libcontainer.Container) error {
	if r.socket == nil {
		return nil
	}
	for {
		state, err := container.OCIState()
		if err != nil {
			return err
		}
		if err := r.socket.SetReadDeadline(time.Now().Add(livenessInterval)); err != nil {
			return err
		}
		err = r.awaitReady()
		switch {
		case err == nil:
			return announceReady(state.Pid)
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case state.Status == rspec.StateStopped:
			return nil
		}
	}
}

// runInBackground is for an attached container, where cordon stays the service's main process.
func (r readyRelay) runInBackground() {
	if r.socket == nil {
		return
	}
	go func() {
		for r.awaitReady() == nil {
			if err := announceReady(os.Getpid()); err != nil {
				logrus.Warn(err)
			}
		}
	}()
}

func (r readyRelay) awaitReady() error {
	message := make([]byte, 4096)
	for {
		size, err := r.socket.Read(message)
		if err != nil || slices.Contains(strings.Split(string(message[:size]), "\n"), "READY=1") {
			return err
		}
	}
}

// announceReady returns once the manager has read the announcement, since it drops a message from a
// process that has ended. The manager says so by closing a pipe that it is sent (sd_notify_barrier).
func announceReady(mainPID int) error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	confirmed, barrier, err := os.Pipe()
	if err != nil {
		return err
	}
	defer confirmed.Close()

	manager := &unix.SockaddrUnix{Name: os.Getenv(notifyVariable)}
	err = sendReady(socket, manager, mainPID, barrier)
	barrier.Close()
	if err != nil {
		return fmt.Errorf("notify %s: %w", manager.Name, err)
	}
	if err := confirmed.SetReadDeadline(time.Now().Add(barrierTimeout)); err != nil {
		return fmt.Errorf("notify %s: %w", manager.Name, err)
	}
	if _, err := io.Copy(io.Discard, confirmed); err != nil {
		logrus.WithError(err).Warn("the service manager did not confirm the container's readiness")
	}
	return nil
}

func sendReady(socket int, manager unix.Sockaddr, mainPID int, barrier *os.File) error {
	if err := unix.Sendto(socket, []byte("READY=1\n"), 0, manager); err != nil {
		return err
	}
	if mainPID != 0 {
		if err := unix.Sendto(socket, fmt.Appendf(nil, "MAINPID=%d\n", mainPID), 0, manager); err != nil {
			return err
		}
	}
	return unix.Sendmsg(socket, []byte("BARRIER=1"), unix.UnixRights(int(barrier.Fd())), manager, 0)
}

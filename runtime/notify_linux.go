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

// A container never gets the service manager's own socket, on which it could
// claim any pid. It gets one of cordon's, which passes on just its readiness.
const (
	notifyVariable = "NOTIFY_SOCKET"
	notifyMount    = "/run/notify"
	notifyName     = "notify.sock"

	// livenessInterval is how soon a container that ends unready is noticed.
	livenessInterval = 100 * time.Millisecond
	barrierPatience  = 30 * time.Second
)

func (r Runtime) notifyDir(id string) string { return filepath.Join(r.stateDir(id), "notify") }

func (r Runtime) offerNotifySocket(id string, spec *rspec.Spec, process *libcontainer.Process) {
	if os.Getenv(notifyVariable) == "" {
		return
	}
	spec.Mounts = append(slices.Clone(spec.Mounts), rspec.Mount{
		Source: r.notifyDir(id), Destination: notifyMount, Options: []string{"bind", "ro", "nosuid", "nodev", "noexec"},
	})
	process.Env = append(process.Env, notifyVariable+"="+notifyMount+"/"+notifyName)
}

func (r Runtime) makeNotifyDir(id string) error {
	if os.Getenv(notifyVariable) == "" {
		return nil
	}
	return errors.Join(os.Mkdir(r.notifyDir(id), 0o755), os.Chmod(r.notifyDir(id), 0o755))
}

// A notifier is nil where nobody waits for readiness.
type notifier struct{ socket *net.UnixConn }

func (r Runtime) listenForReady(id string) (*notifier, error) {
	dir, err := os.Open(r.notifyDir(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if os.Getenv(notifyVariable) == "" {
		return nil, nil
	}
	// Through the descriptor, since the real path may be too long for an address.
	path := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), notifyName)
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	return &notifier{socket}, os.Chmod(path, 0o777)
}

func (n *notifier) close() {
	if n != nil {
		_ = n.socket.Close() // only ever read
	}
}

// relayFor returns once the container is ready, or has ended.
func (n *notifier) relayFor(container *libcontainer.Container) error {
	for n != nil {
		state, err := container.OCIState()
		if err != nil {
			return err
		}
		err = errors.Join(n.socket.SetReadDeadline(time.Now().Add(livenessInterval)), n.awaitReady())
		if err == nil {
			return announce(state.Pid)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		if state.Status == rspec.StateStopped {
			break
		}
	}
	return nil
}

// relayInBackground is for the foreground, where cordon stays the main process.
func (n *notifier) relayInBackground() {
	if n == nil {
		return
	}
	go func() {
		for n.awaitReady() == nil {
			if err := announce(os.Getpid()); err != nil {
				logrus.Warn(err)
			}
		}
	}()
}

func (n *notifier) awaitReady() error {
	for message := make([]byte, 4096); ; {
		size, err := n.socket.Read(message)
		if err != nil || slices.Contains(strings.Split(string(message[:size]), "\n"), "READY=1") {
			return err
		}
	}
}

// announce returns once the manager has read it all: a message from a process
// that has gone by then would be dropped (sd_notify_barrier).
func announce(mainPID int) error {
	manager, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(manager)
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()

	address := &unix.SockaddrUnix{Name: os.Getenv(notifyVariable)}
	err = unix.Sendto(manager, []byte("READY=1\n"), 0, address)
	if err == nil && mainPID != 0 {
		err = unix.Sendto(manager, fmt.Appendf(nil, "MAINPID=%d\n", mainPID), 0, address)
	}
	if err == nil {
		err = unix.Sendmsg(manager, []byte("BARRIER=1"), unix.UnixRights(int(writer.Fd())), address, 0)
	}
	if err = errors.Join(err, writer.Close(), reader.SetReadDeadline(time.Now().Add(barrierPatience))); err != nil {
		return fmt.Errorf("notify %s: %w", address.Name, err)
	}
	if _, err := io.Copy(io.Discard, reader); err != nil {
		logrus.WithError(err).Warn("the service manager did not confirm the container's readiness")
	}
	return nil
}

//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/containerd/console"
	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// streams carries a process's input and output.
type streams interface {
	// started begins the copying, once the process exists.
	started() error
	// resize follows a change in the size of the caller's terminal.
	resize()
	// finish waits for the last output. It may follow a start that failed.
	finish()
}

// inherited streams are passed straight to the process, and need no copying.
type inherited struct{}

func (inherited) started() error { return nil }
func (inherited) resize()        {}
func (inherited) finish()        {}

// pipes stand between a container and the caller's streams, since libcontainer
// changes the owner of the streams that it is given.
type pipes struct {
	inherited
	ends    *libcontainer.IO
	copying sync.WaitGroup
}

// hostRoot returns the ids that the container's root has on the host.
func (l *launch) hostRoot() (uid, gid int, err error) {
	config := l.container.Config()
	uid, uidErr := config.HostRootUID()
	gid, gidErr := config.HostRootGID()
	return uid, gid, errors.Join(uidErr, gidErr)
}

// handOverPipes lets a detached process in a user namespace open its streams again, as /dev/stderr does. It gives
// the caller's pipes to the container's root, from whom libcontainer passes them on.
// A file with a name keeps its owner.
func (l *launch) handOverPipes() error {
	uid, gid, err := l.hostRoot()
	if err != nil || uid == os.Geteuid() {
		return err
	}
	for fd := range unix.Stderr + 1 {
		var fs unix.Statfs_t
		if unix.Fstatfs(fd, &fs) == nil && fs.Type == unix.PIPEFS_MAGIC {
			_ = unix.Fchown(fd, uid, gid) // Only root may, and the stream still works as it is.
		}
	}
	return nil
}

func (l *launch) usePipes() error {
	uid, gid, err := l.hostRoot()
	if err != nil {
		return err
	}
	ends, err := l.process.InitializeIO(uid, gid)
	if err != nil {
		return err
	}
	l.streams = &pipes{ends: ends}
	p := l.process
	l.childFiles = append(l.childFiles, p.Stdin.(*os.File), p.Stdout.(*os.File), p.Stderr.(*os.File))
	return nil
}

// started drops the errors of copying: the process learns of each when its pipe is closed.
func (p *pipes) started() error {
	go func() {
		defer p.ends.Stdin.Close()
		_, _ = io.Copy(p.ends.Stdin, os.Stdin)
	}()
	for to, from := range map[*os.File]io.ReadCloser{os.Stdout: p.ends.Stdout, os.Stderr: p.ends.Stderr} {
		p.copying.Go(func() {
			defer from.Close()
			_, _ = io.Copy(to, from)
		})
	}
	return nil
}

func (p *pipes) finish() { p.copying.Wait() }

// ownTerminal relays a terminal that is made inside the container.
type ownTerminal struct {
	host   *os.File
	socket *private.Conn
	relay  *terminal.Relay
}

func (l *launch) useTerminal() error {
	host := terminal.Among(os.Stdin, os.Stdout, os.Stderr)
	if host == nil {
		var err error
		if host, err = os.OpenFile("/dev/tty", os.O_RDWR, 0); err != nil {
			return fmt.Errorf("the process asks for a terminal, and cordon has none (%w); "+
				"set process.terminal to false", err)
		}
	}
	socket, far, err := private.Pair()
	if err != nil {
		return err
	}
	if rows, columns := terminal.Size(host); rows > 0 {
		l.process.ConsoleHeight, l.process.ConsoleWidth = rows, columns
	}
	l.process.ConsoleSocket = far
	l.childFiles = append(l.childFiles, far)
	l.streams = &ownTerminal{host: host, socket: socket}
	return nil
}

func (t *ownTerminal) started() error {
	defer t.socket.Close()
	master, err := t.socket.ReceiveFile()
	if err != nil {
		return fmt.Errorf("receive the container's terminal: %w", err)
	}
	// The host's terminal adds the carriage returns, so a redirected stdout has none.
	if err := console.ClearONLCR(master.Fd()); err != nil {
		return err
	}
	ends := terminal.Ends{Host: t.host, In: os.Stdin, Out: os.Stdout, HostFormats: true}
	if t.relay, err = terminal.NewRelay(master, ends); err != nil {
		return err
	}
	err = t.relay.Attach()
	t.relay.Show()
	return err
}

func (t *ownTerminal) resize() { t.relay.Resize() }

func (t *ownTerminal) finish() {
	if t.relay != nil {
		t.relay.Finish()
	}
}

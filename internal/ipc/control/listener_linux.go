package control

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

// A Listener is a named sandbox's socket. It has no name in the file system. The one way to it
// is through this process's descriptors in /proc, which the kernel closes to other users, to
// other user namespaces, and to every process under Landlock.
type Listener struct {
	Address Address
	socket  *os.File
	// handle is the O_PATH descriptor that Address names.
	handle *os.File
}

// Listen makes the socket in dir, and at once removes it from there.
func Listen(dir *os.File) (*Listener, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	l := &Listener{socket: os.NewFile(uintptr(fd), "listener")}
	inode, err := l.bind(fd, dir)
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("make a socket in %s: %w", dir.Name(), err)
	}
	l.Address = Address{Protocol: Version, Path: fmt.Sprintf("/proc/%s/fd/%d", self, l.handle.Fd()), Inode: inode}
	return l, nil
}

func (l *Listener) bind(fd int, dir *os.File) (inode uint64, err error) {
	// The directory's own path may be too long for a socket's.
	name := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), rand.Text())
	if err := unix.Bind(fd, &unix.SockaddrUnix{Name: name}); err != nil {
		return 0, err
	}
	var stat unix.Stat_t
	l.handle, err = os.OpenFile(name, unix.O_PATH, 0)
	if err := errors.Join(err, os.Chmod(name, 0o600), unix.Stat(name, &stat), os.Remove(name)); err != nil {
		return 0, err
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return 0, err
	}
	// The descriptors of a process that is not dumpable are closed to its own user too.
	return stat.Ino, unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
}

var errNotOwner = report.WithCode(report.CodeUnreachable,
	errors.New("only the user who made a sandbox can use it, and not from inside another"))

// Serve calls handle, in a new goroutine, for each connection of the sandbox's owner. It returns after Close.
func (l *Listener) Serve(handle func(*Conn)) {
	raw, err := l.socket.SyscallConn()
	if err != nil {
		return
	}
	for {
		var fd int
		closed := raw.Read(func(listener uintptr) (done bool) {
			fd, _, err = unix.Accept4(int(listener), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			return !errors.Is(err, unix.EAGAIN)
		})
		switch {
		case closed != nil:
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // Descriptors or memory are short.
		case isOwner(fd):
			go handle(NewSocketConn(fd))
		default:
			conn := NewSocketConn(fd)
			_ = conn.Send(KindError, 0, NewErrorBody(errNotOwner)) // The client may be gone.
			conn.Close()
		}
	}
}

// isOwner checks the client's user and user namespace. /proc alone is not enough: root can
// look into any process, and a handle on the socket could be passed into a sandbox.
func isOwner(fd int) bool {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		return false
	}
	var theirs unix.Stat_t
	if err := unix.Stat(fmt.Sprintf("/proc/%d/ns/user", peer.Pid), &theirs); err != nil {
		return ownUserNamespace() == 0
	}
	return theirs.Ino == ownUserNamespace()
}

// ownUserNamespace returns the inode of this process's, or zero on a kernel that has none.
var ownUserNamespace = sync.OnceValue(func() uint64 {
	var own unix.Stat_t
	_ = unix.Stat("/proc/self/ns/user", &own)
	return own.Ino
})

// Close refuses new connections.
func (l *Listener) Close() {
	l.socket.Close()
	l.handle.Close()
}

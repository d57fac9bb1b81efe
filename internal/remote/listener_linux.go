package remote

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Listener is a supervisor's socket. It has no name: the one way to it is through
// this process's descriptors in /proc, which the kernel closes to other users, to
// other user namespaces, and to whatever is under Landlock.
type Listener struct {
	Address        Address
	socket, handle *os.File
}

// Listen makes the socket in dir, and at once removes it from there.
func Listen(dir *os.File) (l *Listener, err error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	l = &Listener{socket: os.NewFile(uintptr(fd), "listener")}
	// The directory's own path may be too long for a socket's.
	name := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), rand.Text())
	var stat unix.Stat_t
	if err = unix.Bind(fd, &unix.SockaddrUnix{Name: name}); err == nil {
		l.handle, err = os.OpenFile(name, unix.O_PATH, 0)
		err = errors.Join(err, os.Chmod(name, 0o600), unix.Stat(name, &stat), os.Remove(name))
	}
	if err == nil {
		err = errors.Join(unix.Listen(fd, unix.SOMAXCONN), unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
	}
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("make a socket in %s: %w", dir.Name(), err)
	}
	l.Address = Address{Protocol: Version, Path: fmt.Sprintf("/proc/%s/fd/%d", self, l.handle.Fd()), Inode: stat.Ino}
	return l, nil
}

// Serve has handle take over each connection of a rightful client, until Close.
func (l *Listener) Serve(handle func(*Conn)) {
	raw, err := l.socket.SyscallConn()
	for err == nil {
		var fd int
		var failure error
		err = raw.Read(func(listener uintptr) (done bool) {
			fd, _, failure = unix.Accept4(int(listener), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			return !errors.Is(failure, unix.EAGAIN)
		})
		switch {
		case err != nil:
		case failure != nil:
			time.Sleep(50 * time.Millisecond) // descriptors or memory are short
		case isRightful(fd):
			go handle(newConn(fd))
		default:
			conn := newConn(fd)
			_ = conn.Send(Failed(errors.New("only the user who made a sandbox can use it, and not from inside another"))) // it may be gone
			conn.Close()
		}
	}
}

// isRightful is the second lock: root can look into any process, and a handle on
// the socket could be passed into a sandbox.
func isRightful(fd int) bool {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		return false
	}
	var theirs unix.Stat_t
	if err := unix.Stat(fmt.Sprintf("/proc/%d/ns/user", peer.Pid), &theirs); err != nil {
		return ownUserNamespace() == 0 // this kernel has none
	}
	return theirs.Ino == ownUserNamespace()
}

var ownUserNamespace = sync.OnceValue(func() uint64 {
	var own unix.Stat_t
	_ = unix.Stat("/proc/self/ns/user", &own) // zero stands for none
	return own.Ino
})

// Close refuses new connections.
func (l *Listener) Close() {
	l.socket.Close()
	l.handle.Close()
}

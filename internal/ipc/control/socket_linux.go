package control

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// NewSocketConn takes over the descriptor of a connected Unix stream socket.
func NewSocketConn(fd int) *Conn { return newConn(wire.New(os.NewFile(uintptr(fd), "control"))) }

func openSocket(at Address) (*os.File, error) {
	fd, err := unix.Open(at.Path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK || stat.Ino != at.Inode {
		unix.Close(fd)
		return nil, unix.ENOENT // Another process has the supervisor's pid by now.
	}
	return os.NewFile(uintptr(fd), "sandbox"), nil
}

// connect returns ErrEnded if the supervisor no longer listens, or if socket has been closed.
func connect(socket *os.File) (*Conn, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	// Control keeps a concurrent Close from freeing the handle's number.
	closed := raw.Control(func(handle uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Connect(fd, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d", handle)})
		}
	})
	if closed == nil && err == nil {
		return NewSocketConn(fd), nil
	}
	unix.Close(fd)
	if closed != nil || errors.Is(err, unix.ECONNREFUSED) {
		return nil, ErrEnded
	}
	return nil, os.NewSyscallError("connect to the sandbox", err)
}

func resume(process *os.Process) error { return process.Signal(unix.SIGCONT) }

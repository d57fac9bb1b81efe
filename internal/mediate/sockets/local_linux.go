package sockets

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// The supervisor makes Unix sockets too, since it must perform every listen. Landlock then takes them for the
// host's, or is too old to tell, so it also connects them.

// listenLocal notes that a socket is the sandbox's. One with an abstract name stays held, so that the name cannot
// pass to the host between a check and a connect.
func (n *Network) listenLocal(s *socket, backlog int) error {
	if err := unix.Listen(s.fd, backlog); err != nil {
		return err
	}
	if s.abstractName = abstractName(s.fd); s.abstractName != "" {
		return nil
	}
	n.release(s)
	n.unixListeners[s.inode] = true
	if len(n.unixListeners)%minSweepAt == 0 {
		if listening, err := unixListeners(); err == nil {
			maps.DeleteFunc(n.unixListeners, func(socket inode, _ bool) bool { return listening[socket] == socketFile{} })
		}
	}
	return nil
}

// abstractName returns a socket's name after an @, or "" if it has a path. Package unix would cut it at a NUL.
func abstractName(fd int) string {
	var raw [maxAddress]byte
	size := uint32(len(raw))
	_, _, errno := unix.Syscall(unix.SYS_GETSOCKNAME, uintptr(fd),
		uintptr(unsafe.Pointer(&raw)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 || size < 3 || raw[2] != 0 {
		return ""
	}
	return "@" + string(raw[3:size])
}

// releaseAbstractNames frees the names of the listeners that the commands have closed.
func (n *Network) releaseAbstractNames() {
	for _, s := range n.held {
		if s.abstractName != "" && !n.isOpen(s) {
			n.release(s)
		}
	}
}

func (n *Network) connectLocal(r request) notify.Answer {
	family, raw, err := readSockaddr(r.Call, r.Args[1], r.Args[2])
	if err == nil && (family != unix.AF_UNIX || len(raw) == 0) {
		err = unix.EINVAL
	}
	if err != nil {
		return notify.Result(err)
	}
	s := r.socket
	try := func() (err error) {
		if raw[0] == 0 {
			err = n.connectAbstract(s, "@"+string(raw[1:]))
		} else {
			err = n.connectPath(r.Call, s, unix.ByteSliceToString(raw))
		}
		if err == nil {
			n.release(s)
		}
		return err
	}
	if err := try(); !errors.Is(err, unix.EAGAIN) || !s.isBlocking() {
		return notify.Result(err)
	}
	// The listener's queue is full.
	return notify.Later(func() notify.Answer {
		return notify.Result(n.await(func(isOverdue bool) (bool, error) {
			err := try()
			return isOverdue || !errors.Is(err, unix.EAGAIN), err
		}))
	})
}

func (n *Network) connectAbstract(s *socket, name string) error {
	for _, listener := range n.held {
		// Each type of socket has names of its own.
		if listener.abstractName == name && listener.style == s.style && n.isOpen(listener) {
			return s.connectAtOnce(&unix.SockaddrUnix{Name: name})
		}
	}
	return unix.ECONNREFUSED
}

// connectPath connects through a descriptor of the socket's file, which it has checked.
func (n *Network) connectPath(call notify.Call, s *socket, path string) error {
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		path = call.ProcPath(rest)
	} else if path[0] != '/' {
		path = call.ProcPath("cwd/" + path)
	}
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	if !call.Live() {
		return unix.ESRCH
	}
	pinned := fmt.Sprintf("/proc/self/fd/%d", file)
	real, err := os.Readlink(pinned)
	switch {
	case err != nil:
		return err
	case n.sandbox.IsAllowedSocket(real):
	case !n.sandbox.IsWritable(real):
		return unix.EACCES
	default:
		if err := n.checkOwnFile(file); err != nil {
			return err
		}
	}
	return s.connectAtOnce(&unix.SockaddrUnix{Name: pinned})
}

// checkOwnFile fails unless one of the sandbox's sockets listens on a file, and none of the host's.
func (n *Network) checkOwnFile(file int) error {
	wanted, err := identify(file)
	if err != nil {
		return err
	}
	listening, err := unixListeners()
	if err != nil {
		return unix.EACCES
	}
	err = unix.ECONNREFUSED
	for socket, bound := range listening {
		if bound != wanted {
			continue
		}
		if !n.unixListeners[socket] {
			return unix.EACCES
		}
		err = nil
	}
	return err
}

// identify takes the device from the file's mount, since stat reports another on btrfs and overlays.
func identify(file int) (socketFile, error) {
	var info unix.Statx_t
	if err := unix.Statx(file, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, &info); err != nil {
		return socketFile{}, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		var id, parent uint64
		var major, minor uint32
		if _, err := fmt.Sscanf(line, "%d %d %d:%d", &id, &parent, &major, &minor); err == nil && id == info.Mnt_id {
			return socketFile{inode: uint32(info.Ino), device: unix.Mkdev(major, minor)}, nil
		}
	}
	return socketFile{}, errors.Join(err, unix.EACCES)
}

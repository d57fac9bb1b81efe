package sockets

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
	n.unixListeners[s.inode] = s.path
	if len(n.unixListeners)%minSweepAt == 0 {
		if listening, err := unixListeners(); err == nil {
			maps.DeleteFunc(n.unixListeners, func(socket inode, _ string) bool {
				return listening[socket] == socketFile{}
			})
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

// releaseAbstractNames frees the names of the sockets that the commands have closed.
func (n *Network) releaseAbstractNames() {
	for _, s := range n.held {
		if s.kind == local && abstractName(s.fd) != "" && !n.isOpen(s) {
			n.release(s)
		}
	}
}

// readName returns a path, or an abstract name after an @. A relative path that starts with an @ gets a "./".
func readName(call notify.Call) (string, error) {
	family, raw, err := readSockaddr(call, call.Args[1], call.Args[2])
	switch {
	case err != nil:
		return "", err
	case family != unix.AF_UNIX || len(raw) > unix.SizeofSockaddrUnix-2:
		return "", unix.EINVAL
	case len(raw) == 0:
		return "", nil
	case raw[0] == 0:
		return "@" + string(raw[1:]), nil
	case raw[0] == '@':
		return "./" + unix.ByteSliceToString(raw), nil
	default:
		return unix.ByteSliceToString(raw), nil
	}
}

// A pin is a descriptor that stays with a file, whatever becomes of its path.
type pin int

func (p pin) path() string { return fmt.Sprintf("/proc/self/fd/%d", p) }

func (p pin) close() { unix.Close(int(p)) }

// pinPath opens a path as the target would, and returns where it really leads.
func pinPath(call notify.Call, path string) (_ pin, realPath string, err error) {
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		path = call.ProcPath(rest)
	} else if !filepath.IsAbs(path) {
		path = call.ProcPath("cwd/" + path)
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, "", err
	}
	if realPath, err = os.Readlink(pin(fd).path()); err != nil || !call.Live() {
		unix.Close(fd)
		return -1, "", unix.ESRCH
	}
	return pin(fd), realPath, nil
}

// bindLocal is for a kernel on which a bind cannot continue, since Landlock would not refuse it on a TCP socket.
func (n *Network) bindLocal(call notify.Call, s *socket) error {
	name, err := readName(call)
	if err != nil {
		return err
	}
	if name == "" || name[0] == '@' {
		return unix.Bind(s.fd, &unix.SockaddrUnix{Name: name})
	}
	dir, base := filepath.Split(name)
	parent, realPath, err := pinPath(call, dir)
	if err != nil {
		return err
	}
	defer parent.close()
	if !n.sandbox.IsWritable(filepath.Join(realPath, base)) {
		return unix.EACCES
	}
	// The new file takes the socket's own mode.
	if err := unix.Fchmod(s.fd, 0o777&^umaskOf(call)); err != nil {
		return err
	}
	if err = unix.Bind(s.fd, &unix.SockaddrUnix{Name: parent.path() + "/" + base}); err == nil {
		s.path = name
	}
	return err
}

func umaskOf(call notify.Call) uint32 {
	mask := uint32(0o077)
	status, _ := os.ReadFile(call.ProcPath("status")) // Without it, the mask is a strict one.
	_, rest, _ := strings.Cut(string(status), "\nUmask:")
	_, _ = fmt.Sscanf(rest, "%o", &mask)
	return mask
}

func (n *Network) connectLocal(r request) notify.Answer {
	name, err := readName(r.Call)
	if err == nil && name == "" {
		err = unix.EINVAL
	}
	if err != nil {
		return notify.Result(err)
	}
	s, file := r.socket, pin(-1)
	connect := func() error { return n.connectAbstract(s, name) }
	if name[0] != '@' {
		if file, err = n.pinSocketFile(r.Call, name); err != nil {
			return notify.Result(err)
		}
		connect = func() error { return s.connectAtOnce(&unix.SockaddrUnix{Name: file.path()}) }
	}
	// A blocking socket waits while the listener's queue is full.
	finish := func(isOverdue bool) (isDone bool, err error) {
		if err = connect(); errors.Is(err, unix.EAGAIN) && s.isBlocking() && !isOverdue {
			return false, nil
		}
		if err == nil {
			n.release(s)
		}
		file.close()
		return true, err
	}
	if isDone, err := finish(false); isDone {
		return notify.Result(err)
	}
	return notify.Later(func() notify.Answer { return notify.Result(n.await(finish)) })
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

// pinSocketFile returns the file at a path, if the command may connect to it.
func (n *Network) pinSocketFile(call notify.Call, path string) (pin, error) {
	file, realPath, err := pinPath(call, path)
	switch {
	case err != nil, n.sandbox.IsAllowedSocket(realPath):
		return file, err
	case n.sandbox.IsWritable(realPath):
		err = n.checkOwnFile(int(file))
	default:
		err = unix.EACCES
	}
	if err != nil {
		file.close()
	}
	return file, err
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
		if _, isOwn := n.unixListeners[socket]; !isOwn {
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

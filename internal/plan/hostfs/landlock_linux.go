package hostfs

import (
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// LandlockABI returns the version of Landlock that can be relied on. Where an outer sandbox's supervisor connects
// Unix sockets, Landlock does not see those calls, and so counts as too old to control them.
func LandlockABI() landlock.ABI {
	abi := landlock.KernelABI()
	if abi >= landlock.ABIUnixPaths && !seccomp.HasListener() && hasForeignSockets() {
		return landlock.ABIUnixPaths - 1
	}
	return abi
}

// hasForeignSockets reports whether another process listens in this one's place. If that cannot be told, it does.
func hasForeignSockets() bool {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(fd)
	// With no name, the kernel picks an abstract one.
	if unix.Bind(fd, &unix.SockaddrUnix{}) != nil || unix.Listen(fd, 0) != nil {
		return true
	}
	listener, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err != nil || int(listener.Pid) != unix.Getpid()
}

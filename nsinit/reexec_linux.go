//go:build cgo

package nsinit

import (
	"os"

	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/protocol"
)

// IsReexec reports whether libcontainer started this process to set up a container.
func IsReexec() bool {
	return len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != ""
}

// Reexec sets the container up and executes its process. It does not return.
func Reexec() {
	if os.Args[0] == protocol.RoleKeeper {
		// Until PID 1 has its socket, nothing else would end this process if the
		// keeper were killed. libcontainer's own setting is lost in its forks.
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
	}
	libcontainer.Init()
}

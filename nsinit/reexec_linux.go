//go:build cgo

package nsinit

import (
	"fmt"
	"os"
	"strconv"

	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // It enters the namespaces before Go starts.
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// IsReexec reports whether libcontainer started this process to set up a container.
func IsReexec() bool {
	return len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != ""
}

// Reexec sets the container up and executes its process. It does not return.
func Reexec() {
	// libcontainer gives its init the argv[0] of the process that started it.
	if os.Args[0] == role.Keeper {
		// Until Serve reads its socket, nothing else would end this process if the keeper were
		// killed. libcontainer's own parent-death signal is lost in its forks.
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
		if err := takeMounts(); err != nil {
			// libcontainer passes what is written there on to the keeper.
			if fd, parseErr := strconv.Atoi(os.Getenv("_LIBCONTAINER_LOGPIPE")); parseErr == nil {
				fmt.Fprintf(os.NewFile(uintptr(fd), "log"), `{"level":"fatal","msg":%q}`+"\n", err)
			}
			os.Exit(1)
		}
	}
	libcontainer.Init()
}

// takeMounts waits for the keeper's mounts, and gives this thread a mount namespace with a copy of them.
// One thread is enough: libcontainer does all its work on this one, and its exec ends the others.
func takeMounts() error {
	ready := os.NewFile(mountsReadyFD, "the keeper's gate")
	defer ready.Close()
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return err
	}
	return os.NewSyscallError("make a mount namespace", unix.Unshare(unix.CLONE_NEWNS))
}

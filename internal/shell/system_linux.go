package shell

import (
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

// IsConfined reports whether this process runs in one of cordon's sandboxes already, where it can start no other.
// The variable that says so is not believed alone.
func IsConfined() bool {
	if !supervisor.InSandbox() {
		return false
	}
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && mode == unix.SECCOMP_MODE_FILTER && hostfs.Current("").StateDir() == ""
}

// Exec replaces this process by a command, with no sandbox around it. It returns only if that fails.
func Exec(args, environ []string) error {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return os.NewSyscallError("execute "+program, unix.Exec(program, args, environ))
}

func unnamedFile() (*os.File, error) {
	fd, err := unix.MemfdCreate(Program, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), Program), nil
}

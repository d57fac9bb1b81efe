//go:build cgo

package nsinit

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/specs"
)

// ConfineArgs returns the argv that applies Landlock in an OCI container and then executes args, since
// libcontainer has no hook just before its exec. From firstFD on, the process must inherit cordon's
// binary, a file with its layers as JSON, and a socket to the runtime.
func ConfineArgs(firstFD int, args []string) []string {
	return append([]string{fmt.Sprintf("/proc/self/fd/%d", firstFD), role.Confine, strconv.Itoa(firstFD)}, args...)
}

// Confine is the role that ConfineArgs starts; args are those after the role.
// It returns only on failure. The goroutine must be locked to its thread.
func Confine(args []string) error {
	firstFD, err := strconv.Atoi(args[0])
	if err != nil || len(args) < 2 {
		return fmt.Errorf("%s is started by cordon itself", role.Confine)
	}
	for fd := firstFD; fd < firstFD+3; fd++ {
		unix.CloseOnExec(fd)
	}
	layers := os.NewFile(uintptr(firstFD+1), "layers")
	conn := private.NewConn(os.NewFile(uintptr(firstFD+2), "runtime"))
	// After `create`, the runtime has exited and nobody holds the socket. Then messages go to stderr.
	warn := func(warning string) {
		if err := conn.Warn(warning); err != nil {
			fmt.Fprintln(os.Stderr, "cordon: "+rawtext.Printable(warning))
		}
	}
	err = confineAndExec(layers, args[1:], warn)
	if conn.Answer(err) == nil {
		return ErrAnswered
	}
	return err
}

// ErrAnswered is a failure that the runtime outside has been told of, and that so needs no printing.
var ErrAnswered = errors.New("the runtime has the error")

func confineAndExec(layerFile *os.File, args []string, warn func(string)) error {
	var layers []specs.Layer
	if err := json.NewDecoder(layerFile).Decode(&layers); err != nil {
		return fmt.Errorf("read the Landlock rules: %w", err)
	}
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	for _, layer := range layers {
		var streams []*os.File
		if layer.Streams {
			streams = []*os.File{os.Stdin, os.Stdout, os.Stderr}
		}
		warnings, err := layer.Rules.RestrictThread(streams...)
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
			return fmt.Errorf("%w; the container's seccomp profile must allow the three landlock_* calls", err)
		}
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			warn(warning)
		}
	}
	err = syscall.Exec(program, args, os.Environ())
	return &os.PathError{Op: "exec", Path: program, Err: err}
}

// LookupArgs returns the argv of a createContainer hook that fails if Confine would miss the program or a
// required path. Engines expect such a failure from `create`, and Confine runs only at `start`.
func LookupArgs(process *specs.Process, layers []specs.Layer) []string {
	args := []string{"cordon", role.Lookup, process.Cwd, process.Args[0]}
	for _, layer := range layers {
		for _, rule := range layer.Rules.Paths {
			if rule.IfMissing == landlock.MissingFails && string(rule.Path) != process.Cwd {
				args = append(args, string(rule.Path))
			}
		}
	}
	return args
}

// Lookup is the role that LookupArgs starts; args are those after the role. It
// runs in the rootfs, with the container's PATH.
func Lookup(args []string) error {
	if len(args) < 2 {
		return fmt.Errorf("%s is started by cordon itself", role.Lookup)
	}
	cwd, program, required := args[0], args[1], args[2:]
	if err := unix.Chroot("."); err != nil {
		return fmt.Errorf("enter the rootfs: %w", err)
	}
	if err := unix.Chdir("/"); err != nil {
		return fmt.Errorf("enter the rootfs: %w", err)
	}
	_ = unix.Chdir(cwd) // If it is missing, libcontainer makes it later, and it will be empty.
	if _, err := exec.LookPath(program); err != nil {
		return err
	}
	for _, path := range required {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("a Landlock rule without best effort: %w", err)
		}
	}
	return nil
}

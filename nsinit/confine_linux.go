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

// ConfineArgs returns the argv that puts Landlock before args in a foreign
// bundle, since libcontainer has no hook just before its exec. From firstFD on,
// the process must inherit cordon's binary, its layers as JSON, and a socket.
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
	// Whoever ran `create` is gone by now, and then stderr must do.
	conn := private.NewConn(os.NewFile(uintptr(firstFD+2), "runtime"))
	err = confineAndExec(os.NewFile(uintptr(firstFD+1), "layers"), args[1:], func(warning string) {
		if conn.Warn(warning) != nil {
			fmt.Fprintln(os.Stderr, "cordon: "+rawtext.Printable(warning))
		}
	})
	if conn.Answer(err) == nil {
		return ErrAnswered
	}
	return err
}

// ErrAnswered is a failure that the runtime outside has been told of.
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
	return &os.PathError{Op: "exec", Path: program, Err: syscall.Exec(program, args, os.Environ())}
}

// LookupArgs returns the argv of a createContainer hook that fails where Confine
// would fail to find something. Engines expect that of `create`, not of `start`.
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
	if err := errors.Join(unix.Chroot("."), unix.Chdir("/")); err != nil {
		return fmt.Errorf("enter the rootfs: %w", err)
	}
	_ = unix.Chdir(args[0]) // libcontainer makes a missing cwd later, and it will be empty
	if _, err := exec.LookPath(args[1]); err != nil {
		return err
	}
	for _, path := range args[2:] {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("a Landlock rule without best effort: %w", err)
		}
	}
	return nil
}

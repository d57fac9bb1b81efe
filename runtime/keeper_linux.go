//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/nsinit"
	"github.com/cordon-sandbox/cordon/specs"
)

// Keep is the keeper's whole life. Started as root of a mount namespace of its
// own, it builds the sandbox that the supervisor asks for, and returns once
// nothing is left in it.
//
// The goroutine must be locked to the main thread: PID 1 dies with the thread
// that started it.
func Keep() error {
	conn := protocol.Inherited()
	if err := protocol.NameProcess(protocol.RoleKeeper); err != nil {
		return err
	}
	request, err := conn.Receive()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil && (request.Up == nil || len(request.Files) != 1) {
		err = errors.New("unexpected message from the supervisor")
	}
	if err != nil {
		return errors.Join(err, conn.Answer(err))
	}
	sendLog(conn, request.Up.Debug)

	process, err := bringUp(request.Up, request.Files[0])
	request.CloseFiles()
	if answerErr := conn.Answer(err); err != nil {
		return answerErr
	}
	go func() {
		_, _ = conn.Receive()            // returns when the supervisor is done, or dead
		_ = process.Signal(unix.SIGKILL) // fails only if it has ended already
	}()
	// Once PID 1 can be reaped, the kernel has ended all the others. How it
	// ended is for the supervisor to notice.
	_, _ = process.Wait()
	return nil
}

func bringUp(request *protocol.Up, initSocket *os.File) (*libcontainer.Process, error) {
	spec, err := specs.Decode(request.Spec)
	if err != nil {
		return nil, err
	}
	stage, err := newStage()
	if err != nil {
		return nil, err
	}
	config, err := sandboxConfig(spec, stage.rootfs)
	if err != nil {
		return nil, err
	}
	executable, err := stage.build(config, spec)
	if err != nil {
		return nil, err
	}
	defer executable.Close()

	process, err := initProcess(spec, initSocket, executable)
	if err != nil {
		return nil, err
	}
	container, err := libcontainer.Create(stage.state, config.Cgroups.Name, config)
	if err == nil {
		err = container.Start(process)
	}
	if err != nil {
		return nil, startError(err)
	}
	if err := inheritAffinity(process); err != nil {
		return nil, err
	}
	return process, container.Exec()
}

// sandboxConfig converts a sandbox's spec, less what others enforce: the user
// namespace, which libcontainer refuses unless it maps root, and the seccomp
// profile, which would keep nsinit from making that namespace.
func sandboxConfig(spec *specs.Spec, rootfs string) (*configs.Config, error) {
	plain := spec.OCI()
	plain.Root = &rspec.Root{Path: rootfs, Readonly: spec.Root.Readonly}
	plain.Linux = new(*spec.Linux)
	plain.Linux.UIDMappings, plain.Linux.GIDMappings, plain.Linux.Seccomp = nil, nil, nil
	plain.Linux.Namespaces = slices.DeleteFunc(slices.Clone(spec.Linux.Namespaces), func(ns rspec.LinuxNamespace) bool {
		return ns.Type == rspec.UserNamespace
	})
	plain.Linux.RootfsPropagation = "rprivate"
	config, err := specconv.CreateLibcontainerConfig(&specconv.CreateOpts{
		Spec:            plain,
		CgroupName:      fmt.Sprintf("cordon-%d", os.Getpid()),
		RootlessCgroups: true,
		// The filter closes keyrings, and a user may have only 200 of them.
		NoNewKeyring: true,
	})
	if err != nil {
		return nil, err
	}
	config.Cgroups.Devices = nil // no cgroup: nodev closes every device that /dev lacks
	return config, nil
}

func initProcess(spec *specs.Spec, socket, executable *os.File) (*libcontainer.Process, error) {
	rlimits, err := convertRlimits(spec.Process.Rlimits)
	if err != nil {
		return nil, err
	}
	// nsinit holds these until its first instructions: one to map root, and one
	// for a binary that only another user may execute, as after sudo.
	capabilities := []string{"CAP_SETFCAP", "CAP_DAC_OVERRIDE"}
	return &libcontainer.Process{
		Init:            true,
		Args:            []string{fmt.Sprintf("/proc/self/fd/%d", nsinit.ExecutableFD), protocol.RoleInit},
		Env:             []string{nsinit.CallerVariable(spec.Process.User.UID, spec.Process.User.GID), "HOME=/", "GOMAXPROCS=1"},
		ExtraFiles:      []*os.File{socket, executable},
		Capabilities:    &configs.Capabilities{Bounding: capabilities, Permitted: capabilities, Effective: capabilities},
		NoNewPrivileges: new(true),
		Rlimits:         rlimits,
		LogLevel:        logLevel(),
	}, nil
}

// inheritAffinity undoes libcontainer's reset, so that taskset holds inside.
func inheritAffinity(process *libcontainer.Process) error {
	pid, err := process.Pid()
	if err != nil {
		return err
	}
	var cpus unix.CPUSet
	if unix.SchedGetaffinity(0, &cpus) != nil {
		return nil //nolint:nilerr // More CPUs than a CPUSet holds: the command gets them all.
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(pid, &cpus))
}

// startError marks a refusal by the host. libcontainer's errors cross a pipe as
// text, so there is no errno to go by.
func startError(err error) error {
	for _, errno := range []unix.Errno{unix.EPERM, unix.ENOSPC} {
		if strings.Contains(strings.ToLower(err.Error()), errno.Error()) {
			return protocol.Because(protocol.CauseNamespaces, err)
		}
	}
	return err
}

// sendLog routes the log to the supervisor, since the keeper has no streams.
func sendLog(conn *protocol.Conn, debug bool) {
	logrus.SetOutput(io.Discard)
	if debug {
		logrus.SetLevel(logrus.DebugLevel)
		logrus.AddHook(logHook{conn})
	}
}

type logHook struct{ conn *protocol.Conn }

func (logHook) Levels() []logrus.Level { return logrus.AllLevels }

func (h logHook) Fire(entry *logrus.Entry) error {
	return h.conn.Send(protocol.Message{Log: &protocol.Log{Text: rawtext.String(entry.Message)}})
}

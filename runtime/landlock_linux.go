//go:build cgo

package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/exeseal"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/nsinit"
	"github.com/cordon-sandbox/cordon/specs"
)

func landlockLayers(annotations map[string]string, sections ...*specs.Landlock) ([]specs.Layer, error) {
	layers, warnings, err := specs.Layers(landlock.KernelABI(), annotations, sections...)
	for _, warning := range warnings {
		logrus.Warn(warning)
	}
	if len(layers) > 0 && !isStatic() {
		// The container's own loader would run before any rule.
		return nil, errors.New("applying Landlock in a container takes a static cordon; rebuild it with `make build`")
	}
	return layers, err
}

// isStatic reports whether this program was started without a dynamic loader.
func isStatic() bool {
	const atBase = 7 // This is the key of the loader's address in the auxiliary vector.
	vector, err := unix.Auxv()
	hasLoader := slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == atBase && entry[1] != 0 })
	return err == nil && !hasLoader
}

// addLandlockStage has nsinit.Confine run first in the container, if there are Landlock rules.
// awaitExec waits until that stage has executed the real program, unless the process waits for Start.
func (l *launch) addLandlockStage() (awaitExec func() error, err error) {
	if len(l.layers) == 0 {
		return func() error { return nil }, nil
	}
	// Without the real /proc, the image could put its own program in cordon's place.
	isProc := func(m *configs.Mount) bool { return path.Clean("/"+m.Destination) == "/proc" }
	if !slices.ContainsFunc(l.container.Config().Mounts, isProc) {
		return nil, errors.New("applying Landlock in a container takes a mount of /proc; add one to the spec")
	}
	executable, err := exeseal.CloneSelfExe(l.stateDir)
	if err != nil {
		return nil, fmt.Errorf("seal cordon's binary: %w", err)
	}
	layers, err := layerFile(l.layers)
	if err != nil {
		return nil, err
	}
	conn, far, err := private.Pair()
	if err != nil {
		return nil, err
	}
	l.process.Args = nsinit.ConfineArgs(l.nextFD(), l.process.Args)
	l.process.ExtraFiles = append(l.process.ExtraFiles, executable, layers, far)
	l.process.NoNewPrivileges = new(true)
	l.childFiles = append(l.childFiles, executable, layers, far)
	return func() error {
		defer conn.Close()
		if !l.startsAtOnce {
			return nil
		}
		// The exec closes the other end.
		if _, err := conn.Await("nsinit"); !errors.Is(err, io.EOF) {
			return fmt.Errorf("unable to start container process: %w", err)
		}
		return nil
	}, nil
}

func layerFile(layers []specs.Layer) (*os.File, error) {
	encoded, err := json.Marshal(layers)
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("landlock", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "landlock")
	_, err = file.WriteAt(encoded, 0)
	return file, err
}

// addLookupHook adds nsinit.Lookup after the spec's own hooks, which may be what installs the program.
func addLookupHook(config *configs.Config, process *specs.Process, layers []specs.Layer) {
	search := "PATH="
	for _, entry := range process.Env {
		if strings.HasPrefix(entry, "PATH=") {
			search = entry
		}
	}
	hook := configs.NewCommandHook(&configs.Command{
		Path: "/proc/self/exe",
		Args: nsinit.LookupArgs(process, layers),
		Env:  []string{search},
	})
	config.Hooks[configs.CreateContainer] = append(config.Hooks[configs.CreateContainer], hook)
}

// plainLookupError drops the mention of a hook that the user never wrote.
func plainLookupError(err error) error {
	if _, message, found := strings.Cut(err.Error(), role.Lookup+": "); found {
		return errors.New("unable to start container process: " + strings.TrimSpace(message))
	}
	return err
}

//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// State is the OCI's state of a container, with the fields that runc adds.
type State struct {
	Version string `json:"ociVersion"`
	ID      string `json:"id"`
	// Pid is zero once the container has stopped.
	Pid         int                  `json:"pid"`
	Status      rspec.ContainerState `json:"status"`
	Bundle      string               `json:"bundle"`
	Rootfs      string               `json:"rootfs"`
	Created     time.Time            `json:"created"`
	Annotations map[string]string    `json:"annotations,omitempty"`
	// Owner is set by List alone.
	Owner string `json:"owner"`
}

// State describes a container.
func (r Runtime) State(id string) (state State, err error) {
	err = r.with(id, func(container *libcontainer.Container) error {
		oci, ociErr := container.OCIState()
		full, fullErr := container.State()
		if err := errors.Join(ociErr, fullErr); err != nil {
			return err
		}
		state = State{
			Version: full.Config.Version, ID: id, Pid: oci.Pid, Status: oci.Status, Bundle: oci.Bundle,
			Rootfs: full.Config.Rootfs, Created: full.Created, Annotations: oci.Annotations,
		}
		return nil
	})
	return state, err
}

// List describes every container. One that cannot be read is a warning.
func (r Runtime) List() ([]State, error) {
	entries, err := os.ReadDir(r.root())
	if errors.Is(err, fs.ErrNotExist) && r.Root == "" {
		return nil, nil // No container has been made yet.
	}
	var states []State
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		state, err := r.State(entry.Name())
		var stat unix.Stat_t
		if err := unix.Stat(r.stateDir(entry.Name()), &stat); err != nil {
			continue // It was deleted meanwhile.
		}
		if errors.Is(err, libcontainer.ErrNotExist) {
			err = fmt.Errorf("%s is still being created, or its create was killed; `delete --force` removes it",
				entry.Name())
		}
		if err != nil {
			logrus.Warn(err)
			continue
		}
		state.Owner = userName(stat.Uid)
		states = append(states, state)
	}
	return states, err
}

func userName(uid uint32) string {
	id := strconv.FormatUint(uint64(uid), 10)
	if account, err := user.LookupId(id); err == nil {
		return account.Username
	}
	return "#" + id
}

//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/opencontainers/cgroups/manager"
	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"
)

// killTimeout bounds the wait for processes that were sent SIGKILL.
const killTimeout = 10 * time.Second

// ErrNotRunning is what Kill gives for a container that has stopped.
var ErrNotRunning = libcontainer.ErrNotRunning

// Start lets a created container's process run.
func (r Runtime) Start(id string) error {
	container, status, err := r.loadStatus(id)
	if err != nil {
		return err
	}
	if status != libcontainer.Created {
		return fmt.Errorf("%s: cannot start a container that is %s, only one that is created", id, status)
	}
	relay, err := r.listenForReady(id)
	if err != nil {
		return err
	}
	defer relay.close()
	if err := container.Exec(); err != nil {
		return aboutID(id, err)
	}
	return relay.runUntilReady(container)
}

// Kill signals the container's first process.
func (r Runtime) Kill(id string, signal unix.Signal) error {
	return r.with(id, func(c *libcontainer.Container) error { return c.Signal(signal) })
}

// Pause freezes every process of the container.
func (r Runtime) Pause(id string) error { return r.with(id, (*libcontainer.Container).Pause) }

// Resume undoes Pause.
func (r Runtime) Resume(id string) error { return r.with(id, (*libcontainer.Container).Resume) }

// with loads a container and calls act on it.
func (r Runtime) with(id string, act func(*libcontainer.Container) error) error {
	container, err := r.load(id)
	if err != nil {
		return err
	}
	err = act(container)
	lacksCgroup := errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)
	if lacksCgroup && container.Config().RootlessCgroups {
		err = fmt.Errorf("%w; a rootless container has a cgroup only where one is delegated to its user", err)
	}
	return aboutID(id, err)
}

// Delete removes a container that is not running. With force it first kills one
// that is, and an unknown id is no error.
func (r Runtime) Delete(id string, force bool) error {
	container, status, err := r.loadStatus(id)
	if errors.Is(err, libcontainer.ErrNotExist) {
		if cleanErr := r.removeUnfinished(id); cleanErr != nil || force {
			return aboutID(id, cleanErr)
		}
	}
	if err != nil {
		return err
	}
	if status != libcontainer.Stopped && status != libcontainer.Created && !force {
		return fmt.Errorf("cannot delete container %s that is not stopped: %s; kill it first, or pass --force",
			id, status)
	}
	_ = container.Signal(unix.SIGKILL) // This fails if it has stopped already.
	err = retry(func() error {
		if container.Signal(unix.Signal(0)) == nil {
			return errors.New("its first process is still running after SIGKILL")
		}
		return nil
	})
	if err != nil {
		return aboutID(id, err)
	}
	return aboutID(id, container.Destroy())
}

// removeUnfinished cleans up after a create that was killed before libcontainer
// saved its state. Its processes end by themselves once their parent is gone.
func (r Runtime) removeUnfinished(id string) error {
	rec, err := r.readRecord(id)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(r.stateDir(id))
	}
	if err != nil {
		return err
	}
	cgroup, err := manager.New(rec.Cgroup)
	if err != nil {
		return err
	}
	if err := retry(cgroup.Destroy); err != nil && !rec.Cgroup.Rootless {
		return fmt.Errorf("remove the cgroup: %w", err)
	}
	return os.RemoveAll(r.stateDir(id))
}

// retry repeats attempt until it succeeds, is not permitted, or killTimeout has passed.
func retry(attempt func() error) error {
	deadline := time.Now().Add(killTimeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err := attempt(); err == nil || errors.Is(err, fs.ErrPermission) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

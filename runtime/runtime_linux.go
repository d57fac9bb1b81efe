//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/moby/sys/userns"
	_ "github.com/opencontainers/cgroups/devices" // It lets the cgroup managers enforce device rules.
	"github.com/opencontainers/cgroups/systemd"
	"github.com/opencontainers/runc/libcontainer"
)

// A Runtime manages the containers whose state is in one directory.
type Runtime struct {
	// Root is the absolute path of that directory. Empty means DefaultRoot.
	Root string
	// SystemdCgroup has systemd make the cgroups.
	SystemdCgroup bool
	// Rootless says whether to do without a cgroup that may not be made. Nil
	// means that it follows from the caller's privileges.
	Rootless *bool
}

// DefaultRoot is /run/cordon for root, and in $XDG_RUNTIME_DIR for others.
func DefaultRoot() string {
	// Rootless engines run as root of a user namespace, and keep their user's name.
	isRoot := os.Geteuid() == 0 && (!userns.RunningInUserNS() || os.Getenv("USER") == "root")
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" && !isRoot {
		return filepath.Join(dir, "cordon")
	}
	return "/run/cordon"
}

func (r Runtime) root() string {
	if r.Root == "" {
		return DefaultRoot()
	}
	return r.Root
}

func (r Runtime) stateDir(id string) string { return filepath.Join(r.root(), id) }

func (r Runtime) makeRoot() error {
	if err := os.MkdirAll(r.root(), 0o700); err != nil {
		return fmt.Errorf("make the state folder: %w; name another with --root, or set XDG_RUNTIME_DIR", err)
	}
	if r.Root != "" || os.Geteuid() == 0 {
		return nil
	}
	// In $XDG_RUNTIME_DIR, only the sticky bit keeps files from being cleaned up.
	return os.Chmod(r.root(), 0o700|os.ModeSticky)
}

func (r Runtime) rootlessCgroups() bool {
	switch {
	case r.Rootless != nil:
		return *r.Rootless
	case os.Geteuid() != 0:
		return true
	case userns.RunningInUserNS() && r.SystemdCgroup:
		// The namespace may have a systemd of its own, which acts for its root.
		uid, err := systemd.DetectUID()
		return err == nil && uid != 0
	default:
		return userns.RunningInUserNS()
	}
}

func (r Runtime) load(id string) (*libcontainer.Container, error) {
	container, err := libcontainer.Load(r.root(), id)
	return container, aboutID(id, err)
}

// loadStatus also returns the container's status.
func (r Runtime) loadStatus(id string) (*libcontainer.Container, libcontainer.Status, error) {
	container, err := r.load(id)
	if err != nil {
		return nil, 0, err
	}
	status, err := container.Status()
	return container, status, aboutID(id, err)
}

// aboutID names the container in an error. It keeps libcontainer's words, which
// engines match on.
func aboutID(id string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, libcontainer.ErrInvalidID):
		return fmt.Errorf("%q: %w; an id has only letters, digits and any of .+-_", id, err)
	default:
		return fmt.Errorf("%s: %w", id, err)
	}
}

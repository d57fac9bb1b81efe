//go:build cgo

package runtime

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	libseccomp "github.com/opencontainers/runc/libcontainer/seccomp"
	"github.com/opencontainers/runc/libcontainer/specconv"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/runtime/internal/convert"
	"github.com/cordon-sandbox/cordon/specs"
)

// CreateOptions are the settings of a new container that are not in its spec.
type CreateOptions struct {
	Attachment
	// NoPivot enters the rootfs without pivot_root, as an initramfs demands.
	NoPivot bool
	// NoNewKeyring keeps the caller's session keyring.
	NoNewKeyring bool
}

// RunOptions are those of a container that is started at once.
type RunOptions struct {
	CreateOptions
	// Keep leaves the stopped container for Delete.
	Keep bool
	// NoSubreaper lets orphans pass on to the caller's own reaper.
	NoSubreaper bool
}

// Create sets a container up, and leaves its process waiting for Start.
func (r Runtime) Create(id string, bundle *specs.Bundle, options CreateOptions) error {
	options.Detach = true
	l, err := r.create(id, bundle, options, false)
	if err != nil {
		return err
	}
	defer l.finish()
	if err := l.start(l.container.Start); err != nil {
		destroy(l.container)
		return err
	}
	return nil
}

// Run creates and starts a container. Unless it detaches, it returns the
// process's exit status, and has then deleted the container.
func (r Runtime) Run(id string, bundle *specs.Bundle, options RunOptions) (status int, err error) {
	l, err := r.create(id, bundle, options.CreateOptions, true)
	if err != nil {
		return 0, err
	}
	defer func() {
		if !options.Keep && (err != nil || !options.Detach) {
			destroy(l.container)
		}
		// Without a PID namespace, other processes hold the pipes until destroy has killed them.
		l.finish()
	}()
	relay, err := r.listenForReady(id)
	if err != nil {
		return 0, err
	}
	defer relay.close()
	if !options.Detach && !options.NoSubreaper {
		if err := orphans.Adopt(); err != nil {
			logrus.WithError(errors.Unwrap(err)).Warn("cannot become a subreaper")
		}
	}
	if err := l.start(l.container.Run); err != nil {
		return 0, err
	}
	if options.Detach {
		return 0, relay.runUntilReady(l.container)
	}
	relay.runInBackground()
	return l.wait()
}

// RunAnonymous is Run under a random id. It needs no usable state directory, and leaves nothing behind.
func (r Runtime) RunAnonymous(bundle *specs.Bundle, options RunOptions) (status int, err error) {
	if options.Detach || options.Keep {
		return 0, errors.New("a spec file runs with no id, so it cannot be detached or kept; use `run -b BUNDLE ID`")
	}
	if r.Root == "" && r.makeRoot() != nil {
		if r.Root, err = os.MkdirTemp("", "cordon-"); err != nil {
			return 0, err
		}
		defer os.RemoveAll(r.Root)
	}
	return r.Run("spec-"+rand.Text()[:12], bundle, options)
}

// create returns a container that has state but no process yet.
func (r Runtime) create(id string, bundle *specs.Bundle, options CreateOptions, startsAtOnce bool) (*launch, error) {
	if err := checkRunnable(bundle.Spec); err != nil {
		return nil, fmt.Errorf("%s: %w", bundle.Path, err)
	}
	l, err := newLaunch(bundle.Process, options.Attachment, activation.Files(false))
	if err != nil {
		return nil, err
	}
	l.process.Init = true
	if l.layers, err = landlockLayers(bundle.Annotations, bundle.Process.Landlock); err != nil {
		return nil, fmt.Errorf("%s: %w", bundle.Path, err)
	}
	if err := r.makeRoot(); err != nil {
		return nil, err
	}
	// libcontainer takes the working directory to be the bundle.
	if err := os.Chdir(bundle.Dir()); err != nil {
		return nil, err
	}
	spec := bundle.OCI()
	r.offerNotifySocket(id, spec, l.process)
	config, err := specconv.CreateLibcontainerConfig(&specconv.CreateOpts{
		Spec:             spec,
		CgroupName:       id,
		UseSystemdCgroup: r.SystemdCgroup,
		NoPivotRoot:      options.NoPivot,
		NoNewKeyring:     options.NoNewKeyring,
		RootlessEUID:     os.Geteuid() != 0,
		RootlessCgroups:  r.rootlessCgroups(),
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", bundle.Path, convert.MountError(err))
	}
	convert.AnchorMounts(config.Mounts)
	l.startsAtOnce = startsAtOnce
	if len(l.layers) > 0 && !startsAtOnce {
		addLookupHook(config, bundle.Process, l.layers)
	}
	if l.container, err = libcontainer.Create(r.root(), id, config); err != nil {
		return nil, aboutID(id, convert.MountError(err))
	}
	l.stateDir = r.stateDir(id)
	rec := record{Spec: bundle.Path, Landlock: bundle.Process.Landlock, Cgroup: config.Cgroups}
	if err := errors.Join(r.writeRecord(id, rec), r.makeNotifyDir(id)); err != nil {
		destroy(l.container)
		return nil, err
	}
	return l, nil
}

// Warm shortens the start of a process's first container, if it is called early on another goroutine.
// It fills two caches: libcontainer's list of the host's cgroup mounts, and the encoders that
// encoding/json builds by reflection for libcontainer's types.
func Warm() {
	// Whoever needs one of these results later gets its error too.
	if !cgroups.IsCgroup2UnifiedMode() {
		_, _ = cgroups.GetCgroupMounts(false)
	}
	_, _ = json.Marshal(&libcontainer.State{})
}

// checkRunnable refuses, with a clearer message, what libcontainer would fail on.
func checkRunnable(spec *specs.Spec) error {
	switch {
	case spec.IsSandbox():
		return errors.New("this is a sandbox's spec, which only `cordon run` can run, in the foreground")
	case spec.Linux != nil && spec.Linux.Seccomp != nil && !libseccomp.Enabled && hasRules(spec.Linux.Seccomp):
		return errors.New("it has a seccomp profile, and this cordon was built without libseccomp; " +
			"rebuild it with `make build`, or with `go build -tags seccomp`")
	case os.Geteuid() != 0 && !spec.HasNamespace(rspec.UserNamespace):
		return errors.New("a rootless container requires user namespaces; `cordon spec --rootless` writes such a spec")
	default:
		return nil
	}
}

func hasRules(profile *rspec.LinuxSeccomp) bool {
	return profile.DefaultAction != "" || len(profile.Syscalls) > 0
}

// destroy only warns of a failure, since its callers have another error or an exit status to return.
func destroy(container *libcontainer.Container) {
	if err := container.Destroy(); err != nil {
		logrus.Warn(err)
	}
}

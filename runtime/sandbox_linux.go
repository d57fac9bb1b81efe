//go:build cgo

package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/nsinit"
	"github.com/cordon-sandbox/cordon/runtime/internal/limits"
	"github.com/cordon-sandbox/cordon/runtime/internal/placeholder"
	"github.com/cordon-sandbox/cordon/runtime/internal/view"
	"github.com/cordon-sandbox/cordon/specs"
)

// A sandbox is all that a keeper holds. tearDown takes any part of it.
type sandbox struct {
	stage        *stage
	spec         *specs.Spec
	extras       specs.Extension
	storeLock    *os.File
	placeholders placeholder.Set
	view         *view.View
	limits       *limits.Limits
	// init is PID 1, once it has started.
	init   *libcontainer.Process
	reaped bool
	ended  private.Ended
}

func (s *sandbox) bringUp(request *private.Up, initSocket *os.File) (*private.Ready, error) {
	spec, err := specs.FromSupervisor(request.Spec)
	if err != nil {
		return nil, err
	}
	logrus.Debug("step: the keeper has the spec")
	s.spec, s.extras = spec, orZero(spec.Cordon)
	config, err := sandboxConfig(spec, s.stage.rootfs)
	if err != nil {
		return nil, err
	}
	// Limits are applied apart from libcontainer, which cannot fall back.
	resources := *config.Cgroups.Resources
	config.Cgroups.Resources = &cgroups.Resources{}
	if spec.Process.User.UID != 0 {
		// Nothing can be made there, and libcontainer is spared a look for the caller's own, in each hierarchy.
		config.Cgroups.Parent = "/"
	}
	container, err := s.start(config, initSocket)
	if err != nil {
		return nil, err
	}
	logrus.Debug("step: libcontainer has made the container")
	pid, err := s.init.Pid()
	if err != nil {
		return nil, err
	}
	s.limits = limits.Apply(resources, pid, spec.Process.User.UID == 0)
	if len(s.limits.Unenforced) > 0 && !s.extras.BestEffort {
		limit := s.limits.Unenforced[0]
		err := fmt.Errorf("cannot enforce %s: %s; --best-effort runs without it", limit.Flag, limit.Why)
		return nil, private.Because(private.CauseUnenforceable, err)
	}
	if err := errors.Join(inheritAffinity(pid), s.view.Follow(pid)); err != nil {
		return nil, err
	}
	return &private.Ready{
		Skipped:    rawtext.Convert[rawtext.String](s.view.Skipped),
		Unenforced: s.limits.Unenforced, Cgroups: s.limits.Cgroups(), PidsByRlimit: s.limits.ByRlimit,
	}, container.Exec()
}

// start builds the view while libcontainer's init starts, which takes as long. That
// joins the keeper's mount namespace, and makes its own once the gate opens.
func (s *sandbox) start(config *configs.Config, initSocket *os.File) (*libcontainer.Container, error) {
	var err error
	if s.view, err = view.New(stageDir, s.stage.rootfs, config.Readonlyfs); err == nil {
		err = closeCgroups()
	}
	if err != nil {
		return nil, err
	}
	gate, opener, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	config.Namespaces.Add(configs.NEWNS, "/proc/self/ns/mnt")
	layout, built := view.TakeLayout(config, s.extras), make(chan error)
	go func() {
		err := s.buildView(layout)
		if err == nil {
			_, err = opener.Write([]byte{1})
		}
		opener.Close()
		logrus.Debug("step: the mounts are made")
		built <- err
	}()
	container, err := s.create(config, initSocket, gate)
	return container, cmp.Or(<-built, err)
}

func (s *sandbox) buildView(layout view.Layout) (err error) {
	var store *state.Store
	if kept := s.extras.State; kept != nil {
		folder := state.Dir(kept.Folder)
		store, s.placeholders.Registry = new(folder.Store(kept.Workspace)), folder.Placeholders()
		if s.storeLock, err = store.Use(); err != nil {
			return err
		}
	}
	if err := s.placeholders.Hold(layout.Placeholders()); err != nil {
		return err
	}
	s.view.Store = store
	return s.view.Build(layout)
}

// create leaves PID 1 waiting to execute nsinit.
func (s *sandbox) create(config *configs.Config, initSocket, gate *os.File) (*libcontainer.Container, error) {
	executable, err := sealedExecutable()
	if err != nil {
		return nil, fmt.Errorf("seal cordon's binary: %w", err)
	}
	defer executable.Close()
	process, err := initProcess(s.spec, initSocket, executable, gate)
	if err != nil {
		return nil, err
	}
	container, err := libcontainer.Create(s.stage.state, config.Cgroups.Name, config)
	if err == nil {
		err = container.Start(process)
	}
	if err != nil {
		return nil, startError(err)
	}
	s.init = process
	return container, nil
}

// tearDown turns what goes wrong into notices: the run itself is over.
func (s *sandbox) tearDown() {
	if s.init != nil && !s.reaped {
		s.kill()
		_, _ = s.init.Wait()
	}
	errs := []error{s.setAside()}
	if s.limits != nil {
		kills, err := s.limits.Release()
		s.ended.OOMKills, errs = kills, append(errs, err)
	}
	if s.view != nil {
		if err := s.view.Release(); err != nil {
			errs = append(errs, fmt.Errorf("a cache was not kept: %w", err))
		}
	}
	errs = append(errs, s.placeholders.Release(s.stage.unmountRoot))
	if s.storeLock != nil {
		s.storeLock.Close()
	}
	for _, err := range errs {
		if err != nil {
			s.ended.CleanupErrors = append(s.ended.CleanupErrors, rawtext.String(err.Error()))
		}
	}
}

// sandboxConfig converts a sandbox's spec, less what others enforce: the user
// namespace, which libcontainer refuses unless it maps root, and the seccomp
// profile, which would keep nsinit from making that namespace.
func sandboxConfig(spec *specs.Spec, rootfs string) (*configs.Config, error) {
	plain := spec.OCI()
	plain.Root = &rspec.Root{Path: rootfs, Readonly: spec.Root.Readonly}
	plain.Process.Cwd, plain.Linux = "/", new(*spec.Linux)
	plain.Linux.UIDMappings, plain.Linux.GIDMappings, plain.Linux.Seccomp = nil, nil, nil
	plain.Linux.Namespaces = slices.DeleteFunc(slices.Clone(spec.Linux.Namespaces), func(ns rspec.LinuxNamespace) bool {
		return ns.Type == rspec.UserNamespace
	})
	plain.Linux.RootfsPropagation = "rprivate"
	return specconv.CreateLibcontainerConfig(&specconv.CreateOpts{
		Spec:            plain,
		CgroupName:      fmt.Sprintf("cordon-%d", os.Getpid()),
		RootlessCgroups: true,
		// The filter closes keyrings, and a user may have only 200 of them.
		NoNewKeyring: true,
	})
}

func initProcess(spec *specs.Spec, socket, executable, gate *os.File) (*libcontainer.Process, error) {
	rlimits, err := convertRlimits(spec.Process.Rlimits)
	if err != nil {
		return nil, err
	}
	// nsinit holds these until its first instructions: one to map root, and one
	// for a binary that only another user may execute, as after sudo.
	capabilities := []string{"CAP_SETFCAP", "CAP_DAC_OVERRIDE"}
	return &libcontainer.Process{
		Init:            true,
		Args:            []string{fmt.Sprintf("/proc/self/fd/%d", nsinit.ExecutableFD), role.Init},
		Env:             []string{nsinit.CallerVariable(spec.Process.User.UID, spec.Process.User.GID), "HOME=/", "GOMAXPROCS=1"},
		ExtraFiles:      []*os.File{socket, executable, gate},
		Capabilities:    &configs.Capabilities{Bounding: capabilities, Permitted: capabilities, Effective: capabilities},
		NoNewPrivileges: new(true),
		Rlimits:         rlimits,
		LogLevel:        logLevel(),
	}, nil
}

// inheritAffinity undoes libcontainer's reset, so that taskset holds inside.
func inheritAffinity(pid int) error {
	var cpus unix.CPUSet
	if unix.SchedGetaffinity(0, &cpus) != nil {
		return nil //nolint:nilerr // More CPUs than a CPUSet holds: the command gets them all.
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(pid, &cpus))
}

// startError marks a refusal by the host. libcontainer's errors cross a pipe as
// text, so there is no errno to go by.
func startError(err error) error {
	says := func(text string) bool { return strings.Contains(strings.ToLower(err.Error()), text) }
	refusals := []unix.Errno{unix.EPERM, unix.EACCES, unix.ENOSPC, unix.ENOSYS, unix.EINVAL}
	switch {
	case !slices.ContainsFunc(refusals, func(errno unix.Errno) bool { return says(errno.Error()) }):
		return err
	case says(`mounting "proc"`):
		return private.Because(private.CauseProc, err)
	case says(`mounting "sysfs"`):
		return private.Because(private.CauseSys, err)
	default:
		return private.Because(private.CauseNamespaces, err)
	}
}

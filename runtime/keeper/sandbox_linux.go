//go:build cgo

package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/limits"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/placeholder"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/view"
	"github.com/cordon-sandbox/cordon/specs"
)

// A sandbox is all that a keeper holds. bringUp fills it in, and tearDown releases as much as is there.
type sandbox struct {
	spec      *specs.Spec
	extension specs.Extension
	// releaseStores ends the use of the workspace's parts of the state directory.
	releaseStores func()
	placeholders  placeholder.Set
	view          *view.View
	checkouts     *checkouts
	limits        *limits.Limits
	// init is PID 1, once it has started.
	init       *libcontainer.Process
	initReaped bool
	// ended collects what the supervisor is told at the end.
	ended private.Ended
}

// bringUp builds the sandbox and lets nsinit run. nsinit inherits initSocket, which leads to the supervisor.
func (s *sandbox) bringUp(
	outline []byte, receive func() (*request, error), initSocket *os.File,
) (*private.Ready, error) {
	container, err := s.startEarly(outline, receive, initSocket)
	if errors.Is(err, errOtherContainer) {
		container, err = s.startLate(receive, initSocket)
	}
	if err != nil {
		return nil, err
	}
	logrus.Debug("step: libcontainer has made the container")
	pid, err := s.init.Pid()
	if err != nil {
		return nil, err
	}
	s.limits.Apply(pid)
	if len(s.limits.Unenforced) > 0 && !s.extension.BestEffort {
		limit := s.limits.Unenforced[0]
		err := fmt.Errorf("cannot enforce %s: %s; --best-effort runs without it", limit.Flag, limit.Why)
		return nil, private.Because(private.CauseUnenforceable, err)
	}
	if err := inheritAffinity(pid); err != nil {
		return nil, err
	}
	if err := s.view.Follow(pid); err != nil {
		return nil, err
	}
	s.checkouts = newCheckouts(s.view, s.extension.State)
	gitNews := s.checkouts.update(s.extension.Checkouts)
	if err := container.Exec(); err != nil {
		return nil, err
	}
	return &private.Ready{
		InitPID:      pid,
		Skipped:      rawtext.Convert[rawtext.String](s.view.Skipped),
		Unenforced:   s.limits.Unenforced,
		Cgroups:      s.limits.Cgroup(),
		InScope:      s.limits.InScope(),
		DefaultPids:  s.limits.DefaultPids,
		PidsByRlimit: s.limits.ByRlimit,
		Git:          gitNews,
	}, nil
}

func extensionOf(spec *specs.Spec) specs.Extension {
	if spec.Cordon == nil {
		return specs.Extension{}
	}
	return *spec.Cordon
}

func (s *sandbox) buildView(layout view.Layout) error {
	if where := s.extension.State; where != nil {
		stateDir := state.Dir(where.Dir)
		store := stateDir.Store(where.Workspace)
		s.placeholders.Registry = stateDir.Placeholders()
		caches := stateDir.Store(cmp.Or(where.CacheOwner, where.Workspace))
		release, err := state.UseAll(store, caches)
		if err != nil {
			return err
		}
		s.releaseStores = release
		s.view.Store, s.view.Caches = &store, &caches
	}
	if err := s.placeholders.Hold(layout.Placeholders()); err != nil {
		return err
	}
	return s.view.Build(layout)
}

// tearDown tries every step, and collects the failures in s.ended: the run itself is over.
func (s *sandbox) tearDown() {
	note := func(err error) {
		if err != nil {
			s.ended.CleanupErrors = append(s.ended.CleanupErrors, rawtext.String(err.Error()))
		}
	}
	if s.init != nil && !s.initReaped {
		s.kill()
		_, _ = s.init.Wait()
	}
	// No command is left to create such a file again, so this check is final.
	note(s.setAsideAll())
	if s.limits != nil {
		s.ended.OOMKills = s.limits.Cgroup().OOMKills()
		note(s.limits.Cgroup().Remove())
	}
	if s.view != nil {
		if err := s.view.Release(); err != nil {
			note(fmt.Errorf("a cache was not kept: %w", err))
		}
	}
	if s.checkouts != nil {
		note(s.checkouts.edits.Release())
	}
	note(s.placeholders.Release(unmountRootfs))
	if s.releaseStores != nil {
		s.releaseStores()
	}
}

//go:build cgo

package container

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/session"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/specs"
)

// sandbox is the supervisor's hold on a keeper and its nsinit.
type sandbox struct {
	*session.Session
	keeper           *keeper
	built            backend.Built
	cgroups, skipped []string
}

// up also returns the default caches that could not be overlaid. It asks watched after getSpec.
func up(ctx context.Context, getSpec func() (*specs.Spec, error), watched func() bool) (box backend.Sandbox, skipped []string, err error) {
	k, startErr := startKeeper()
	spec, err := getSpec()
	if startErr != nil {
		return nil, nil, cmp.Or(err, startErr)
	}
	s := &sandbox{keeper: k}
	if err == nil {
		err = s.build(ctx, spec, watched())
	} else {
		k.conn.Hangup()
	}
	if err != nil && s.Close().OOMKills > 0 {
		err = backend.ErrTooLittleMemory
	}
	if err != nil {
		return nil, nil, err
	}
	return s, s.skipped, nil
}

func (s *sandbox) build(ctx context.Context, spec *specs.Spec, watched bool) error {
	// Not a kill, so that the keeper still cleans up.
	defer context.AfterFunc(ctx, s.keeper.conn.Hangup)()
	conn, initSocket, err := private.Pair()
	if err != nil {
		return err
	}
	s.Session = session.New(conn)
	s.built.Loopback = s.Session
	requestErr := s.keeper.request(spec, initSocket)
	initSocket.Close()
	walls, err := innerWalls(spec, watched)
	if err = cmp.Or(err, requestErr); err != nil {
		return err
	}
	private.Warm()
	ready, err := s.keeper.await()
	if err != nil {
		return err
	}
	s.skipped = rawtext.Convert[string](ready.Skipped)
	for _, limit := range ready.Unenforced {
		s.built.Gaps = append(s.built.Gaps, backend.Gap{Title: backend.RowOf(plan.FeatureLimits).Title, Reason: limit.Flag, Why: limit.Why})
	}
	if !walls.Landlock.IsZero() {
		s.built.LandlockABI = landlock.KernelABI()
	}
	s.cgroups, walls.ByRlimit = ready.Cgroups, ready.PidsByRlimit
	// Its answer may be a refusal, on which another backend is to be tried.
	s.Confine(private.Message{Confine: walls})
	return s.Ready()
}

// innerWalls compiles the parts of a spec that nsinit enforces.
func innerWalls(spec *specs.Spec, watched bool) (*private.Confine, error) {
	walls := &private.Confine{}
	if section := spec.Process.Landlock; section != nil {
		rules, warning, err := section.Fit(landlock.KernelABI())
		if err != nil {
			return nil, err
		}
		if warning != "" {
			logrus.Warn(warning)
		}
		walls.Landlock = rules
	}
	if r := spec.Linux.Resources; r != nil && r.Pids != nil && r.Pids.Limit != nil {
		walls.Pids = *r.Pids.Limit
	}
	if profile := spec.Linux.Seccomp; profile != nil {
		arch, err := seccomp.ParseArch(runtime.GOARCH)
		if err != nil {
			return nil, err
		}
		if walls.Seccomp, err = seccomp.Compile(profile, arch); err == nil && watched {
			walls.Watching, err = seccomp.Watching(arch, profile)
		}
		if err != nil {
			return nil, err
		}
	}
	return walls, nil
}

func (s *sandbox) Guard(p *plan.Plan, t plan.Tightening) (backend.Checked, error) {
	spec, err := tighteningSpec(p, t).Encode()
	if err != nil {
		return backend.Checked{}, err
	}
	checked, err := s.keeper.guard(&private.Guard{
		Spec: spec, Drop: rawtext.Convert[rawtext.String](t.Drop), Roots: rawtext.Convert[rawtext.String](p.Watch.Roots),
	})
	if err != nil {
		return backend.Checked{}, err
	}
	return backend.Checked{Notices: setAside(checked.SetAside), OOMKills: checked.OOMKills}, nil
}

func (s *sandbox) Rest() {
	s.Session.Rest()
	_ = s.keeper.conn.Send(private.Message{Rest: &struct{}{}}) // if it is gone, so is the sandbox
}

func (s *sandbox) Built() backend.Built { return s.built }

func (s *sandbox) RestoreOnDeath(tty *os.File, modes []byte) {
	// If the keeper is gone, so is the sandbox.
	_ = s.keeper.conn.Send(private.Message{Terminal: &terminal.Settings{Modes: modes}, Files: []*os.File{tty}})
}

func (s *sandbox) Close() backend.Ending {
	ended := s.keeper.stop()
	if s.Session != nil {
		s.Session.Close()
	}
	if ended == nil {
		removeCgroups(s.cgroups)
		return backend.Ending{}
	}
	return backend.Ending{OOMKills: ended.OOMKills, Notices: append(setAside(ended.SetAside), rawtext.Convert[string](ended.CleanupErrors)...), Error: string(ended.Error)}
}

// removeCgroups stands in for a keeper that was killed. Its sandbox is still dying.
func removeCgroups(dirs []string) {
	deadline := time.Now().Add(5 * time.Second)
	for _, dir := range dirs {
		for errors.Is(unix.Rmdir(dir), unix.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func setAside(moved []private.SetAside) (notices []string) {
	for _, file := range moved {
		notices = append(notices, notice.SetAside(string(file.Path), string(file.NewName)).Text)
	}
	return notices
}

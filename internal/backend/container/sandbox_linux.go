//go:build cgo

package container

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/session"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/cgroup"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitedit"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// A sandbox is the supervisor's handle on a keeper and its nsinit.
type sandbox struct {
	*session.Session
	keeper *keeper
	info   backend.Info
	traps  seccomp.Traps
	// cgroup is removed by the keeper, or by Close if the keeper was killed.
	cgroup cgroup.Dirs
	// state has the records of changes to git directories, which Close takes back if the keeper was killed.
	state state.Dir
	// skippedCaches are the default caches that could not be overlaid.
	skippedCaches []string
	// plan is the one that the last Tighten put in force.
	plan *plan.Plan
}

var _ interface {
	backend.Sandbox
	backend.Shareable
	backend.Notifier
	backend.Mounter
	backend.Granter
	backend.Networked
	backend.TerminalRestorer
} = (*sandbox)(nil)

func (s *sandbox) Info() backend.Info { return s.info }

func (s *sandbox) Environ(p *plan.Plan) []string {
	return p.ProvidedEnviron(p.Environ(plan.Container, s.skippedCaches...), trustDir)
}

func (s *sandbox) Traps() seccomp.Traps { return s.traps }

func (*sandbox) Handlers() []notify.Handler { return nil }

func (s *sandbox) Loopback() backend.Loopback { return backend.Network(s.Session) }

// Access is that of p's rule, but for caches and for the own home, which hides and takes files as a private
// directory does.
func (s *sandbox) Access(p *plan.Plan, path string) plan.Access {
	rule := p.Rules.At(path)
	outer := p.Rules.At(filepath.Dir(rule.Path))
	if isWhiteout(rule, outer) {
		rule = outer
	}
	switch {
	case slices.Contains(s.skippedCaches, rule.Path) && outer.Access != plan.Write:
		return plan.Read
	case rule.Access == plan.OwnHome:
		return plan.Private
	default:
		return rule.Access
	}
}

func (s *sandbox) Tighten(p *plan.Plan, t plan.Tightening) (backend.Status, error) {
	for _, rule := range t.Show {
		i := slices.IndexFunc(s.info.Homes, func(h *home.Home) bool { return h.Original == p.Home })
		if err := s.info.Homes[i].Add(home.Entry{Name: rule.Path[len(p.Home)+1:], Kind: home.File}); err != nil {
			return backend.Status{}, err
		}
	}
	added := tighteningSpec(p, t)
	leaveToMediator(added, p)
	spec, err := added.Encode()
	if err != nil {
		return backend.Status{}, err
	}
	checked, err := s.keeper.ask(private.Message{Guard: &private.Guard{
		Spec:  spec,
		Drop:  rawtext.Convert[rawtext.String](t.Drop),
		Roots: rawtext.Convert[rawtext.String](p.Watch.Roots),
	}})
	if err != nil {
		return backend.Status{}, err
	}
	s.plan = p
	notices := slices.Concat(setAsideNotices(checked.SetAside), gitNotices(checked.Git))
	return backend.Status{Notices: notices, OOMKills: checked.OOMKills}, nil
}

func (s *sandbox) Show(path, file string) error {
	return s.changeView(private.View{Show: shown(path, file)})
}

func (s *sandbox) Hide(path, file string) error {
	return s.changeView(private.View{Hide: shown(path, file)})
}

func shown(path, file string) []private.ShownFile {
	return []private.ShownFile{{Path: rawtext.String(path), Source: rawtext.String(file)}}
}

func (s *sandbox) Forget(paths []string) error {
	return s.changeView(private.View{Forget: rawtext.Convert[rawtext.String](paths)})
}

func (s *sandbox) changeView(request private.View) error {
	_, err := s.keeper.ask(private.Message{View: &request})
	return err
}

// Status has the keeper check the guards that are in force, since its answer carries the status.
func (s *sandbox) Status() (backend.Status, error) { return s.Tighten(s.plan, plan.Tightening{}) }

func (s *sandbox) ReleaseMemory() {
	s.Session.ReleaseMemory()
	_ = s.keeper.conn.Send(private.Message{Idle: &struct{}{}}) // If the keeper is gone, so is the sandbox.
}

func (s *sandbox) RestoreOnDeath(tty *os.File, modes []byte) {
	m := private.Message{Terminal: &terminal.Settings{Modes: modes}, Files: []*os.File{tty}}
	_ = s.keeper.conn.Send(m) // If the keeper is gone, so is the sandbox.
}

func (s *sandbox) Close() backend.Status {
	ended := s.keeper.stop()
	if s.Session != nil {
		s.Session.Close()
	}
	if ended == nil {
		_ = s.cgroup.Remove() // The keeper's death is what gets reported.
		gitedit.Sweep(s.state)
		return backend.Status{}
	}
	status := backend.Status{Notices: setAsideNotices(ended.SetAside), OOMKills: ended.OOMKills}
	for _, text := range ended.CleanupErrors {
		status.Notices = append(status.Notices, notice.CleanupFailed(errors.New(string(text))))
	}
	if ended.Error != "" {
		status.Err = report.WithCode(report.CodeGuardLost, errors.New(string(ended.Error)))
	}
	return status
}

func setAsideNotices(moved []private.SetAside) []report.Notice {
	var notices []report.Notice
	for _, file := range moved {
		notices = append(notices, notice.SetAside(string(file.Path), string(file.NewName)))
	}
	return notices
}

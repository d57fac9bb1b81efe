//go:build cgo

package nonamespace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/session"
	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/cgroup"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/mediate/sockets"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// A sandbox is the supervisor's handle on a reaper.
type sandbox struct {
	*session.Session
	mediation
	conn *private.Conn
	// reaper is the id of its process.
	reaper int
	began  orphans.Moment
	// cleanExit says, once the reaper has ended, whether it cleaned up.
	cleanExit    chan bool
	scratch      string
	home         *backend.MovedHome
	homeRules    plan.Rules
	releaseStore func()
	info         backend.Info
	traps        seccomp.Traps
	// cgroup holds the commands, if there are limits. If the reaper is killed, Close or systemd removes it.
	cgroup cgroup.Dirs
	// unconfined says that no restriction is applied.
	unconfined bool
	// caches are the default caches, which variables move since nothing can be overlaid.
	caches []string
	// network is nil unless the sandbox has a loopback of its own.
	network *sockets.Network
}

var _ interface {
	backend.Sandbox
	backend.Shareable
	backend.Notifier
	backend.Granter
	backend.Networked
	backend.TerminalRestorer
} = (*sandbox)(nil)

func (b Backend) open(resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if err := checkKernel(); err != nil && !b.Unconfined {
		return nil, err
	}
	// Should the reaper be killed, its orphans come here.
	if err := orphans.Adopt(); err != nil {
		return nil, err
	}
	s := &sandbox{began: orphans.Now(), cleanExit: make(chan bool, 1), unconfined: b.Unconfined}
	pid, conn, err := role.Start(role.Reaper, &syscall.SysProcAttr{})
	if err != nil {
		return nil, err
	}
	go func() { s.cleanExit <- role.Wait(pid) }()
	s.conn, s.reaper = conn, pid
	s.Session = session.New(conn)
	if err := s.build(resolve); err != nil {
		s.Close()
		home.Release(s.info.Homes)
		return nil, err
	}
	return s, nil
}

func checkKernel() error {
	switch err := landlock.Unavailable(); {
	case errors.Is(err, unix.EOPNOTSUPP):
		return &backend.Unavailable{
			Refused: "Landlock",
			Err:     err,
			Remedy:  "add landlock to the kernel's lsm= boot parameter",
		}
	case err != nil:
		return &backend.Unavailable{
			Refused: "Landlock",
			Err:     err,
			Remedy: "it needs Linux 5.13 or later with CONFIG_SECURITY_LANDLOCK, " +
				"and in a container a seccomp profile that allows the landlock_* calls",
		}
	}
	if err := seccomp.Unavailable(); err != nil {
		return &backend.Unavailable{
			Refused: "seccomp",
			Err:     err,
			Remedy:  "it needs a kernel with CONFIG_SECCOMP_FILTER",
		}
	}
	return nil
}

func (s *sandbox) build(resolve func() (*plan.Plan, error)) error {
	p, err := resolve()
	if err != nil {
		return err
	}
	if s.unconfined {
		s.Confine(private.Message{ConfineReaper: &private.ConfineReaper{}})
		return nil
	}
	rules := ruleset(p)
	draft, err := rules.NewDraft()
	if err != nil {
		return err
	}
	defer draft.File.Close()
	if s.releaseStore, err = backend.UseStore(p); err != nil {
		return err
	}
	// Adding the rules on paths takes as long as all the rest, so the two run side by side.
	prepared := make(chan error)
	go func() { prepared <- s.prepare(p, draft) }()
	_, addErr := rules.AddTo(draft)
	if err := cmp.Or(<-prepared, addErr); err != nil {
		return err
	}
	// The private directory and the home have only just been made.
	rules.Paths = []landlock.PathRule{{Path: rawtext.String(s.scratch), Access: write, NoLinks: true}}
	s.homeRules = s.home.Rules()
	for _, rule := range s.homeRules {
		access := landlock.ReadFile
		if rule.Access == plan.Write {
			access = write
		}
		granted := landlock.PathRule{Path: rawtext.String(rule.Path), Access: access, NoLinks: true}
		rules.Paths = append(rules.Paths, granted)
	}
	if s.landlock != nil {
		for _, spare := range s.landlock.Temp.Spares() {
			rules.Paths = append(rules.Paths, landlock.PathRule{Path: rawtext.String(spare), Access: write})
		}
	}
	rules.Ports = nil
	_, err = rules.AddTo(draft)
	if err != nil {
		return err
	}
	return s.awaitLimits(p)
}

// sendFilter has the reaper load the filter, while the draft is still being filled.
func (s *sandbox) sendFilter(p *plan.Plan, draft landlock.Draft) error {
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	confine := &private.ConfineReaper{
		HandledFS: draft.HandledFS, ActAsOwner: p.ActsAsOwner(),
		OOMScore: backend.CommandOOMScore, Limits: limitsOf(p), Caller: cgroup.ThisCaller(),
	}
	if confine.Seccomp, err = seccomp.Compile(profile(p, arch, false), arch); err != nil {
		return err
	}
	if s.traps = trapsOf(p); s.traps.Any() {
		if confine.Listening, err = seccomp.Listening(arch, profile(p, arch, p.HasListener), s.traps); err != nil {
			return err
		}
	}
	s.Confine(private.Message{ConfineReaper: confine, Files: []*os.File{draft.File}})
	return nil
}

// prepare does all of the set-up but the rules on paths: the filter, the private directory and the home.
func (s *sandbox) prepare(p *plan.Plan, draft landlock.Draft) error {
	if err := s.sendFilter(p, draft); err != nil {
		return err
	}
	s.openNetwork(p)
	if err := s.makeScratch(p); err != nil {
		return err
	}
	s.caches = backend.DefaultCaches(p)
	s.info = backend.Info{LandlockABI: p.LandlockABI, Gaps: backend.SkippedCaches(p, s.caches, p.Home)}
	s.home = backend.NewMovedHome(p)
	homes, err := s.home.Open()
	if err != nil {
		return err
	}
	s.info.Homes = homes
	if err := backend.Scratch(s.scratch).WriteCopies(p); err != nil {
		return err
	}
	if err := s.home.LinkCargoConfig(p, s.Environ, backend.Scratch(s.scratch)); err != nil {
		return err
	}
	if unlisted := unlistable(p); len(unlisted) > 0 {
		s.info.Notices = []report.Notice{notice.ParentsUnlistable(unlisted)}
	}
	return s.prepareMediation(p)
}

// Access differs from p's rule in that Landlock cannot overlay a path. Nor can it restrict one in a writable
// directory without a listener.
func (s *sandbox) Access(p *plan.Plan, path string) plan.Access {
	for _, rule := range s.homeRules {
		if paths.Within(path, rule.Path) {
			return rule.Access
		}
	}
	switch rule := p.Rules.At(path); {
	case rule.Access == plan.Write, paths.Within(path, s.scratch), s.landlock != nil && s.landlock.Temp.Has(p, path):
		return plan.Write
	case p.Rules.InWritable(path) && (s.landlock == nil || !p.Restricts(rule)):
		return plan.Write
	case rule.Hides():
		return plan.Deny
	default:
		return plan.Read
	}
}

// Tighten can add nothing to a Landlock domain. The mediator enforces what is new in the writable directories.
// Of the rest, Tighten reports each new secret that the command can read, and the new settings that it cannot.
func (s *sandbox) Tighten(p *plan.Plan, t plan.Tightening) (status backend.Status, err error) {
	if s.unconfined {
		return status, nil
	}
	status.OOMKills = s.cgroup.OOMKills()
	if len(t.Renew) > 0 {
		if err := s.home.Renew(p, s.info.Homes); err != nil {
			return status, err
		}
	}
	if s.landlock != nil {
		status.Notices = s.hideFromGit(p)
	}
	for _, rule := range t.Show {
		const why = "it is new, and the landlock backend shows only what was there at the start"
		gap := backend.Gap{Feature: plan.FeatureRedaction, Path: rule.Path, Reason: rule.Reason, Why: why}
		status.Gaps = append(status.Gaps, gap)
	}
	for _, rule := range t.Add {
		if !rule.Hides() || s.traps.Reads && p.NeedsEveryRead() {
			continue
		}
		gap := backend.Gap{
			Feature: plan.FeatureHidden,
			Path:    rule.Path,
			Reason:  rule.Reason,
			Why:     "it is new, and the landlock backend hides only what was there at the start",
		}
		if rule.Origin == plan.User && !p.BestEffort {
			return status, report.WithCode(report.CodeUnenforceable,
				fmt.Errorf("cannot enforce %s; take the sandbox down, and bring it up again", gap))
		}
		status.Gaps = append(status.Gaps, gap)
	}
	return status, nil
}

// Status has only OOM kills to report, since this backend sets nothing aside.
func (s *sandbox) Status() (backend.Status, error) {
	return backend.Status{OOMKills: s.cgroup.OOMKills()}, nil
}

func (s *sandbox) Info() backend.Info { return s.info }

func (s *sandbox) Environ(p *plan.Plan) []string {
	if s.unconfined {
		return slices.Clone(p.Env)
	}
	return s.home.Environ(p, backend.Scratch(s.scratch).Environ(p, p.Environ(plan.Landlock, s.caches...)))
}

func (s *sandbox) RestoreOnDeath(tty *os.File, modes []byte) {
	// If the reaper is gone, the supervisor is about to end the run.
	_ = s.conn.Send(private.Message{Terminal: &terminal.Settings{Modes: modes}, Files: []*os.File{tty}})
}

func (s *sandbox) Close() (status backend.Status) {
	_ = s.conn.Send(private.Message{Down: &private.Down{}}) // It may have ended by itself.
	cleanExit := <-s.cleanExit
	if cleanExit {
		status = s.lastStatus()
	} else {
		orphans.EndSince(s.began)
		status.OOMKills = s.cgroup.OOMKills()
		if len(s.cgroup) > 0 && !s.Confined.InScope {
			_ = s.cgroup.Remove() // The reaper's death is what gets reported.
		}
		if err := state.RemoveAll(s.scratch); err != nil {
			status.Notices = []report.Notice{notice.CleanupFailed(fmt.Errorf("the private folder is left: %w", err))}
		}
	}
	// The reaper has removed these, unless it was killed or a call was under way.
	if err := errors.Join(s.gitEdits.Release(), s.leftovers.RemoveAll()); err != nil {
		status.Notices = append(status.Notices, notice.CleanupFailed(err))
	}
	s.Session.Close()
	if s.network != nil {
		s.network.Close()
	}
	if s.releaseStore != nil {
		s.releaseStore()
	}
	return status
}

//go:build cgo

package nonamespace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/mediate/files"
	"github.com/cordon-sandbox/cordon/internal/mediate/leftover"
	"github.com/cordon-sandbox/cordon/internal/mediate/processes"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitedit"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/specs"
)

// mediation is what a sandbox needs for the supervisor to stand in for its mounts.
type mediation struct {
	// landlock is nil without a listener.
	landlock  *files.Landlock
	leftovers leftover.Set
	gitEdits  gitedit.Edits
	// checkouts are those in which git is to take denied paths for unchanged.
	checkouts atomic.Pointer[[]specs.Checkout]
}

// Landlock describes the sandbox to the mediator.
func (s *sandbox) Landlock() *files.Landlock { return s.landlock }

// prepareMediation comes once the private directory and the home are made.
func (s *sandbox) prepareMediation(p *plan.Plan) (err error) {
	if !s.traps.Metadata {
		return nil
	}
	s.landlock = &files.Landlock{
		Granted:     pathsOf(p.Rules, func(rule plan.Rule) bool { return isGranted(p, rule) }),
		Own:         append(s.home.Rules(), plan.Rule{Path: s.scratch, Access: plan.Write}),
		TrapsReads:  s.traps.Reads,
		ActsAsOwner: p.ActsAsOwner(),
		Processes:   processes.Tree(s.reaper),
		Excluded:    s.excluded,
	}
	s.info.Notices = append(s.info.Notices, s.hideFromGit(p)...)
	s.landlock.Temp, err = files.NewTemp(filepath.Join(s.scratch, ".shared"), s.noteLeftover)
	return err
}

func (s *sandbox) noteLeftover(update leftover.Update) {
	s.leftovers.Apply(update)
	_ = s.conn.Send(private.Message{Leftover: &update}) // If the reaper is gone, Close removes it.
}

// Start lets a sandbox's only command open its streams again, as Landlock does.
func (s *sandbox) Start(command backend.Command) (backend.Process, error) {
	if s.landlock != nil && command.Only {
		s.landlock.AllowStreams(command.Terminal.OtherStreams(command.Streams))
	}
	return s.Session.Start(command)
}

// hideFromGit makes git take the denied paths for unchanged. They are hidden either way, so a failure is only told.
func (s *sandbox) hideFromGit(p *plan.Plan) (notices []report.Notice) {
	checkouts := backend.Checkouts(p)
	if old := s.checkouts.Swap(&checkouts); len(checkouts) == 0 || old != nil && equalCheckouts(*old, checkouts) {
		return nil
	}
	s.gitEdits.Registry = filepath.Join(s.scratch, ".git-edits")
	if p.State != "" {
		s.gitEdits.Registry = p.State.GitEdits()
		s.noteLeftover(leftover.Update{Item: leftover.Item{Kind: leftover.GitEdits, Path: rawtext.String(p.State)}})
	}
	var inHistory []string
	for _, checkout := range checkouts {
		tracked, err := s.editCheckout(checkout)
		if err != nil {
			notices = append(notices, notice.GitSeesDenials(checkout.Top, err.Error()))
		}
		for _, name := range tracked {
			path := filepath.Join(checkout.Top, name)
			if p.State != "" && p.State.Store(p.Workspace).MarkInHistory(path) {
				inHistory = append(inHistory, path)
			}
		}
	}
	if len(inHistory) > 0 {
		notices = append(notices, notice.DeniedInHistory(inHistory))
	}
	return notices
}

func equalCheckouts(a, b []specs.Checkout) bool {
	return slices.EqualFunc(a, b, func(a, b specs.Checkout) bool {
		return a.Top == b.Top && slices.Equal(a.Denied, b.Denied) && slices.Equal(a.Granted, b.Granted)
	})
}

// editCheckout returns the denied paths in which git tracks files.
func (s *sandbox) editCheckout(checkout specs.Checkout) (tracked []string, err error) {
	inGitDir := func(path string, edit func(gitDir *os.File) error) error {
		gitDir, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer gitDir.Close()
		return edit(gitDir)
	}
	if exclude := checkout.Exclude; exclude.Stored != "" {
		err = inGitDir(filepath.Dir(filepath.Dir(exclude.Path)), func(gitDir *os.File) error {
			return s.gitEdits.MakeExclude(gitDir, exclude)
		})
	}
	if checkout.Index.Stored != "" {
		err = errors.Join(err, inGitDir(filepath.Dir(checkout.Index.Path), func(gitDir *os.File) (err error) {
			tracked, err = s.gitEdits.Skip(gitDir, checkout)
			return err
		}))
	}
	return tracked, err
}

// excluded returns the denied paths of the checkouts whose exclude file lies at path.
func (s *sandbox) excluded(path string) (denied []string) {
	for _, checkout := range *s.checkouts.Load() {
		if checkout.Exclude.Path == path {
			denied = append(denied, checkout.Denied...)
		}
	}
	return denied
}

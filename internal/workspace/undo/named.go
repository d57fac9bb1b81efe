package undo

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/report"
)

// A named sandbox has one Point for all its commands, which this file starts anew, and widens.

// Restart is Record, and then starts a new Run with a command, so that no moment lies between the two. If the
// Inspector has left something for later, the Run goes on instead, and isNew is false.
func (p *Point) Restart(ctx context.Context, end Ending, o Options) (outcome Outcome, isNew bool, err error) {
	err = p.log.locked(func() error {
		p.log.recoverKilled(ctx)
		var now look
		if !p.isIdle() {
			outcome, now, err = p.conclude(ctx, end)
		} else if now, err = p.scanIdle(ctx); err == nil {
			p.log.addGarbage(now.replaced)
			err = p.log.saveLatest(now.roots, now.changed)
		}
		if err != nil {
			return err
		}
		if isNew = now.isClean; !isNew {
			p.run.MoreCommands++
			return p.saveRun()
		}
		p.note, outcome.Notices = o.Note, now.notices()
		err := p.start(ctx, &Run{Scope: p.run.Scope, Command: shorten(o.Command)}, now, false)
		return errors.Join(err, os.RemoveAll(p.idlePath()))
	})
	p.log.sweepIfDue(p.run.MaxSize)
	return outcome, isNew, err
}

// scanIdle looks at the files as the user has left them.
func (p *Point) scanIdle(ctx context.Context) (now look, err error) {
	if err := p.reload(); err != nil {
		return now, err
	}
	now.capture, now.isClean = p.newCapture(false), true
	now.roots, err = now.run(ctx, p.latest)
	return now, err
}

func (p *Point) idlePath() string { return filepath.Join(p.dir, "idle") }

func (p *Point) isIdle() bool {
	_, err := os.Stat(p.idlePath())
	return err == nil
}

// markIdle says that no command runs. If it fails, the user's changes until the next count as the Run's.
func (p *Point) markIdle() { _ = os.WriteFile(p.idlePath(), nil, 0o600) }

// Resume notes that another command of a named sandbox starts. What the user has changed while that was idle is
// kept, and is no part of a Run: a new one then starts with this command, as it does if the last changed nothing.
func (p *Point) Resume(ctx context.Context, o Options) (isNew bool, err error) {
	err = p.log.locked(func() error {
		if err := p.reload(); err != nil {
			return err
		}
		if !p.isIdle() {
			p.run.MoreCommands++
			return p.saveRun()
		}
		defer os.Remove(p.idlePath()) //nolint:errcheck // It is cordon's own file, and has just been seen.
		now, err := p.scanIdle(ctx)
		if err != nil {
			return err
		}
		_, err = os.Stat(p.log.runPath(p.run.ID))
		if err == nil && len(p.placeNames) == 0 && len(p.log.worthRecording(p.latest.diff(now.roots), nil)) == 0 {
			p.run.MoreCommands++
			return p.saveRun()
		}
		p.note, isNew = o.Note, true
		return p.start(ctx, &Run{Scope: p.run.Scope, Command: shorten(o.Command)}, now, false)
	})
	return isNew, err
}

// Widen has the Point cover the roots of more too, as they now are. note replaces its own.
func (p *Point) Widen(ctx context.Context, more Scope, note json.RawMessage) (notices []report.Notice, err error) {
	err = p.log.locked(func() error {
		if err := p.reload(); err != nil {
			return err
		}
		more.Unlogged = p.run.Unlogged
		c, added, err := p.log.scanAnew(ctx, more, Options{Note: note}, true)
		if err != nil {
			return err
		}
		for root, top := range added {
			if err := saveScan(p.scanPath(root), top); err != nil {
				return err
			}
		}
		p.run.Scope, p.note, notices = p.run.With(c.Scope), note, c.notices()
		p.before, p.latest = scans(join(p.before, added)), scans(join(p.latest, added))
		return p.saveRun()
	})
	return notices, err
}

package undo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// openPoints returns those of every cordon, not yet read.
func (l Log) openPoints() (points []*Point) {
	entries, _ := os.ReadDir(filepath.Join(l.dir, "open")) // There may be none.
	for _, entry := range entries {
		points = append(points, &Point{log: l, dir: filepath.Join(l.dir, "open", entry.Name())})
	}
	return points
}

// Recover inspects and records the runs whose cordon was killed.
func (l Log) Recover(ctx context.Context) error {
	if len(l.openPoints()) == 0 {
		return nil
	}
	return l.locked(func() error {
		l.recoverKilled(ctx)
		return nil
	})
}

// recoverKilled records the runs whose cordon has gone, and returns the others. It needs the Log locked.
func (l Log) recoverKilled(ctx context.Context) (live []*Point) {
	for _, p := range l.openPoints() {
		var err error
		if p.alive, err = state.LockFile(p.lockPath(), state.IfFree); err != nil {
			if p.readRun() == nil {
				live = append(live, p)
			}
			continue
		}
		switch err := p.reload(); {
		case errors.Is(err, fs.ErrNotExist), p.isIdle():
			p.remove()
		case err == nil && (p.note == nil || l.inspector != nil):
			p.isKilled, p.ended = true, p.awaitEnd()
			if _, _, err := p.conclude(ctx, Ending{Idle: true}); err == nil {
				p.remove()
			}
		}
		p.alive.Close()
	}
	return live
}

// catchUp records all that has happened in the workspace, and returns its runs, newest first, and the Points that
// are live. inspects says whether to inspect those too. It needs the Log locked.
func (l Log) catchUp(ctx context.Context, inspects bool) (runs []*Run, live []*Point, err error) {
	live = l.recoverKilled(ctx)
	running := map[string]bool{}
	for _, p := range live {
		if p.isIdle() {
			continue
		}
		running[p.run.ID] = true
		if err := p.reload(); err != nil {
			return nil, nil, err
		}
		var now look
		if inspects {
			now, err = p.inspect(ctx, true)
		} else {
			now, err = p.scan(ctx)
		}
		if err == nil {
			_, err = p.record(now, nil)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	runs = l.saved()
	for _, r := range runs {
		r.Running = running[r.ID]
	}
	return runs, live, nil
}

// Runs lists the workspace's runs that changed something, newest first. That includes those which still go on.
func (l Log) Runs(ctx context.Context) (runs []*Run, err error) {
	err = l.locked(func() error {
		runs, _, err = l.catchUp(ctx, false)
		return err
	})
	return runs, err
}

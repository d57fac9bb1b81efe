package supervisor

import (
	"context"
	"time"

	"github.com/cordon-sandbox/cordon/internal/notice"
)

// This file tells the restore points of each command. A named sandbox has many, which it groups into runs.

const (
	// pointInterval is the age of a named sandbox's restore point from which the next command gets a new one.
	pointInterval = 10 * time.Second
	// A named sandbox records its changes once it has been idle for minPause, or for pauseFactor times as long
	// as the last scan took. So scans take a small part of the time of a quick series of commands.
	minPause    = 20 * time.Millisecond
	pauseFactor = 3
)

// enter comes before each command. A named sandbox keeps a new point if the last is old enough.
func (r *restorePoints) enter(ctx context.Context, command []string, isNamed bool, rec *Recorder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running++
	if !isNamed {
		return
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	switch {
	case time.Since(r.began) >= pointInterval:
		r.restart(ctx, command)
	case r.isResumed || r.point == nil:
		r.unsaved++
	default:
		r.isResumed = true
		r.noteStart(r.point.Resume(ctx, r.options(command)))
	}
	r.flush(rec)
}

func (r *restorePoints) restart(ctx context.Context, command []string) {
	if r.point == nil {
		r.begin(ctx, r.options(command))
		r.noteStart(true, nil)
		return
	}
	outcome, isNew, err := r.point.Restart(ctx, r.ending(), r.options(command))
	r.began, r.isResumed = time.Now(), true
	r.noteOutcome(outcome, nil)
	r.noteStart(isNew, err)
}

// noteStart follows an attempt to start a new run, which takes the guards as they are by now.
func (r *restorePoints) noteStart(isNew bool, err error) {
	if err != nil {
		r.notices = append(r.notices, notice.NoRestorePoint(err))
	} else if isNew {
		r.holder.ForgetPauses()
		r.holder.Unwritable = r.unwritable()
		if r.holder.Layer != nil {
			r.holder.Layer.StartAnew()
		}
	}
}

// inspect holds at once what a named sandbox's commands have left.
func (r *restorePoints) inspect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.point == nil {
		return
	}
	if err := r.point.Inspect(context.Background()); err != nil {
		r.notices = append(r.notices, notice.NotHeld(err))
	}
}

// report adds what is waiting to a report.
func (r *restorePoints) report(rec *Recorder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flush(rec)
}

// leave comes after each command. status is nil if that did not start. isEmpty is nil unless the sandbox is
// named, and then reports whether it has no process left.
func (r *restorePoints) leave(status *int, isEmpty func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	if status != nil {
		r.status = status
	}
	if isEmpty != nil && r.running == 0 {
		r.timer = time.AfterFunc(max(minPause, r.pause), func() { r.recordIfIdle(isEmpty()) })
	}
}

// recordIfIdle records a named sandbox's changes early, so that the user's own later ones are not taken for them.
func (r *restorePoints) recordIfIdle(isEmpty bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running > 0 || r.point == nil {
		return
	}
	began := time.Now()
	end := r.ending()
	end.Idle = isEmpty
	outcome, err := r.point.Record(context.Background(), end)
	r.pause = pauseFactor * time.Since(began)
	r.isResumed = false
	r.noteOutcome(outcome, err)
}

// releaseMemory is for a named sandbox that is idle.
func (r *restorePoints) releaseMemory() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.point != nil {
		r.point.Forget()
	}
}

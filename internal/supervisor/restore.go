package supervisor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// pointInterval is the age of a named sandbox's restore point from which the next command gets a new one.
	pointInterval = 10 * time.Second
	// A named sandbox records its changes once it has been idle for minPause, or for pauseFactor times as long
	// as the last scan took. So scans take a small part of the time of a quick series of commands.
	minPause    = 20 * time.Millisecond
	pauseFactor = 3
)

// restorePoints keeps an Instance's restore points, and records what its commands change.
type restorePoints struct {
	store undo.Store
	scope undo.Scope
	// unwritable, if set, reports the paths that the backend keeps every command from changing.
	unwritable func(path string) bool

	// network returns what has gone through the proxy since its last call.
	network func() *report.Network

	// mu is held while a scan goes on, so that no command starts meanwhile.
	mu sync.Mutex
	// point is nil if none could be kept. began is when that was tried.
	point *undo.Point
	began time.Time
	// notices wait for the next report.
	notices []report.Notice
	// status is that of the last command to end, or nil if none has.
	status *int

	// These serve a named sandbox. running counts its commands, and unsaved those that the point has not been told of.
	running, unsaved int
	// isResumed says that the point knows that a command has started since it last recorded.
	isResumed bool
	// toldOf is the id of the last run whose loss of work has been told.
	toldOf string
	pause  time.Duration
	timer  *time.Timer
}

// beginRestorePoint starts to keep the first one, beside the sandbox's set-up unless that may change files.
func (in *Instance) beginRestorePoint(ctx context.Context, p *plan.Plan, command []string, rec *Recorder) {
	if len(p.Reviewed) > 0 || len(p.Undo.Roots)+len(p.Undo.TooWide) == 0 {
		return
	}
	if p.Undo.State == "" {
		// An enclosing cordon has its own.
		if !InSandbox() {
			rec.Notice(notice.NoRestorePoint(errors.New("cordon has no folder to keep its state in")))
		}
		return
	}
	r := &restorePoints{store: undo.StoreIn(p.Undo.State), scope: undo.ScopeOf(p.Workspace, p.Undo)}
	for _, root := range p.Undo.TooWide {
		rec.Notice(r.store.TellNotKept(root)...)
	}
	if len(r.scope.Roots) == 0 {
		return
	}
	r.network = in.journal.takeUnlogged
	in.restore = r
	r.mu.Lock()
	go func() {
		defer r.mu.Unlock()
		r.begin(ctx, undo.Options{Command: command, Idle: in.name != "", Progress: rec.Progress})
	}()
	if p.Undo.SetUpWrites {
		r.wait()
	}
	// This closes late, when the set-up's own changes are taken back. Usually an earlier call has done it.
	in.onClose(r.end)
}

func (r *restorePoints) begin(ctx context.Context, options undo.Options) {
	point, notices, err := r.store.Begin(ctx, r.scope, options)
	logrus.Debug("step: the restore point is kept")
	r.point, r.began = point, time.Now()
	r.isResumed = !options.Idle
	r.notices = append(r.notices, notices...)
	if err != nil && ctx.Err() == nil {
		r.notices = append(r.notices, notice.NoRestorePoint(err))
	}
	if options.Progress != nil {
		options.Progress(0, 0)
	}
}

// wait returns once no scan goes on.
func (r *restorePoints) wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
}

// awaitRestorePoint is the last step of Open.
func (in *Instance) awaitRestorePoint(rec *Recorder) {
	r := in.restore
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p := in.plan.Load()
	if backend.RowOf(plan.FeatureGuards).Lack(in.backend, p.Kernel()) == "" {
		r.unwritable = func(path string) bool { return p.Rules.At(path).Access != plan.Write }
	}
	r.flush(rec)
	if !p.Undo.SetUpWrites {
		in.onClose(r.end) // The last scan can overlap with the tear-down.
	}
}

func (r *restorePoints) flush(rec *Recorder) {
	rec.Notice(r.notices...)
	r.notices = nil
}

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
		r.finish()
		r.begin(ctx, undo.Options{Command: command})
	case r.isResumed || r.point == nil:
		r.unsaved++
	default:
		r.isResumed = true
		if err := r.point.Resume(ctx, command); err != nil {
			r.notices = append(r.notices, notice.NoRestorePoint(err))
		}
	}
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
	r.note(outcome, err)
}

func (r *restorePoints) ending() undo.Ending {
	end := undo.Ending{Status: r.status, MoreCommands: r.unsaved, Unwritable: r.unwritable}
	end.Network = r.network()
	r.unsaved = 0
	return end
}

func (r *restorePoints) note(outcome undo.Outcome, err error) {
	if err != nil {
		r.notices = append(r.notices, notice.RunNotRecorded(err))
	}
	if outcome.Lost != "" && outcome.Run.ID != r.toldOf {
		r.toldOf = outcome.Run.ID
		r.notices = append(r.notices, notice.WorkRemoved(changes.Relative(outcome.Lost, string(r.scope.Workspace))))
	}
}

// finish ends the point, and returns what its run changed.
func (r *restorePoints) finish() *report.Run {
	point := r.point
	r.point = nil
	switch {
	case point == nil:
		return nil
	case r.status == nil && r.running == 0:
		point.Drop()
		return nil
	}
	outcome, err := point.End(context.Background(), r.ending())
	logrus.Debug("step: the run's changes are recorded")
	r.note(outcome, err)
	return outcome.Run
}

// end may be called again. No process may be left.
func (r *restorePoints) end(rec *Recorder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run := r.finish(); run != nil {
		rec.Run = run
	}
	r.flush(rec)
}

// releaseMemory is for a named sandbox that is idle.
func (r *restorePoints) releaseMemory() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.point != nil {
		r.point.Forget()
	}
}

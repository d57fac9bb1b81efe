package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/report"
)

// restorePoints keeps an Instance's restore points, and records what its commands change.
type restorePoints struct {
	store undo.Store
	scope undo.Scope
	// holder takes off the host what that would run. note returns its rules for a point that starts now, or nil.
	holder *hold.Holder
	note   func() json.RawMessage
	// unwritable returns a test for the paths that the backend keeps every command from changing, or nil.
	unwritable func() func(path string) bool
	// scratch, if set, is a temporary store, which serves for holding where the usual one cannot.
	scratch string

	// network returns what has gone through the proxy since its last call.
	network func() *report.Network

	// mu is held while a scan goes on, so that no command starts meanwhile.
	mu sync.Mutex
	// isDormant says that there is nothing to keep or to hold, until a path is granted.
	isDormant bool
	// granted lists the folders that have become writable since the start.
	granted []string
	// point is nil if none could be kept. began is when that was tried.
	point *undo.Point
	began time.Time
	// notices wait for the next report.
	notices []report.Notice
	// failures say why the point could not be kept. They matter only if the sandbox comes up.
	failures []report.Notice
	// status is that of the last command to end, or nil if none has.
	status *int

	// These serve a named sandbox. running counts its commands, and unsaved those that the point has not been told of.
	running, unsaved int
	// isResumed says that the point knows that a command has started since it last recorded.
	isResumed bool
	// toldOf is the id of the last run whose loss of work has been told.
	toldOf string
	// loss is the notice of that, while it waits.
	loss  *report.Notice
	pause time.Duration
	timer *time.Timer
}

// beginRestorePoint starts to keep the first one, beside the sandbox's set-up unless that may change files.
func (in *Instance) beginRestorePoint(ctx context.Context, p *plan.Plan, command []string, rec *Recorder) {
	r := in.newRestorePoints(p, rec)
	if r == nil {
		return
	}
	r.network = in.journal.takeUnlogged
	in.restore = r
	options := r.options(command)
	options.Idle, options.Progress = in.name != "", rec.Progress
	r.mu.Lock()
	go func() {
		defer r.mu.Unlock()
		r.begin(ctx, options)
	}()
	if p.Undo.SetUpWrites {
		r.wait()
	}
	// This closes late, when the set-up's own changes are taken back. Usually an earlier call has done it.
	in.onClose(r.end)
}

// newRestorePoints returns nil if a run under p can never have anything to keep or to hold.
func (in *Instance) newRestorePoints(p *plan.Plan, rec *Recorder) *restorePoints {
	// An enclosing cordon has its own.
	if len(p.Reviewed) > 0 || p.Undo.State == "" && InSandbox() {
		return nil
	}
	r := &restorePoints{scope: undo.ScopeOf(p.Workspace, p.Undo)}
	in.connectHolder(r, p)
	r.adoptState(p.Undo.State)
	for _, root := range p.Undo.TooWide {
		if r.store != "" && !p.Undo.Disabled {
			rec.Notice(r.store.TellNotKept(root)...)
		}
	}
	keepsNothing := len(r.scope.Roots) == 0 || p.Undo.Disabled
	r.isDormant = !p.Undo.HasWritable() || keepsNothing && r.note() == nil
	return r
}

// options returns those of a point that starts now.
func (r *restorePoints) options(command []string) undo.Options {
	return undo.Options{Command: command, Inspector: r.holder, Note: r.note()}
}

func (r *restorePoints) begin(ctx context.Context, options undo.Options) {
	if r.isDormant {
		return
	}
	err := errors.New("cordon has no folder to keep its state in")
	var notices []report.Notice
	if r.store != "" {
		r.point, notices, err = r.store.Begin(ctx, r.scope, options)
	}
	r.notices = append(r.notices, notices...)
	if err != nil && ctx.Err() == nil {
		if !r.scope.Unlogged {
			r.failures = append(r.failures, notice.NoRestorePoint(err))
		}
		// Without descriptors, a temporary store could be neither used nor removed.
		if !errors.Is(err, syscall.EMFILE) {
			err = r.beginInScratch(ctx, options)
		}
		if err != nil && options.Note != nil {
			r.failures = append(r.failures, notice.NotHeld(err))
		}
	}
	logrus.Debug("step: the restore point is kept")
	r.began, r.isResumed = time.Now(), !options.Idle
	if options.Progress != nil {
		options.Progress(0, 0)
	}
}

// widen adds roots that lie apart from the others. A change there is a part of the run that goes on.
func (r *restorePoints) widen(more undo.Scope, options undo.Options) {
	if len(more.Roots) == 0 {
		return
	}
	r.scope = more.With(r.scope)
	if r.point == nil {
		r.isDormant = r.scope.Unlogged && options.Note == nil
		r.begin(context.Background(), options)
		return
	}
	notices, err := r.point.Widen(context.Background(), more, options.Note)
	r.notices = append(r.notices, notices...)
	if err != nil {
		r.notices = append(r.notices, notice.NoRestorePoint(err))
	}
}

// adoptState keeps the points in dir, unless they have a store. A sandbox with nothing writable starts without one.
func (r *restorePoints) adoptState(dir state.Dir) {
	if r.store == "" && dir != "" {
		r.store = undo.StoreIn(dir)
		r.holder.State = dir
	}
}

// beginInScratch keeps a point that serves only for holding.
func (r *restorePoints) beginInScratch(ctx context.Context, options undo.Options) (err error) {
	if options.Note == nil {
		return nil
	}
	if r.scratch == "" {
		r.scratch, err = os.MkdirTemp("", "cordon-hold-")
	}
	if err == nil {
		scope := r.scope
		scope.Unlogged, scope.Skip = true, append(slices.Clone(scope.Skip), rawtext.String(r.scratch))
		r.point, _, err = undo.Store(r.scratch).Begin(ctx, scope, options)
	}
	return err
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
	r.holder.Unwritable = r.unwritable()
	if r.point != nil {
		// The point may have begun while another backend was being tried.
		if err := r.point.SetNote(r.note()); err != nil {
			r.notices = append(r.notices, notice.NotHeld(err))
		}
		in.markEndOnDeath(r.point)
	}
	r.flush(rec)
	if !p.Undo.SetUpWrites {
		in.onClose(r.end) // The last scan can overlap with the tear-down.
	}
}

func (r *restorePoints) flush(rec *Recorder) {
	id, held := r.holder.Take()
	rec.Notice(slices.Concat(r.failures, r.notices)...)
	// After an undo, the advice would take back some earlier run.
	if r.loss != nil && !r.store.Log(string(r.scope.Workspace)).IsUndone(r.toldOf) {
		rec.Notice(*r.loss)
	}
	rec.Notice(held...)
	rec.addChanges(r.holder.State, id)
	r.failures, r.notices, r.loss = nil, nil, nil
}

func (r *restorePoints) ending() undo.Ending {
	end := undo.Ending{Status: r.status, MoreCommands: r.unsaved, Unwritable: r.holder.Unwritable}
	if unwritable, l := end.Unwritable, r.holder.Layer; unwritable != nil && l != nil {
		end.Unwritable = func(path string) bool { return unwritable(path) && !l.HasReached(path) }
	}
	end.Network = r.network()
	r.unsaved = 0
	return end
}

func (r *restorePoints) noteOutcome(outcome undo.Outcome, err error) {
	r.notices = append(r.notices, outcome.Notices...)
	if err != nil {
		r.notices = append(r.notices, notice.RunNotRecorded(err))
	}
	if outcome.Lost != "" && outcome.Run.ID != r.toldOf {
		r.toldOf = outcome.Run.ID
		r.loss = new(notice.WorkRemoved(changes.Relative(outcome.Lost, string(r.scope.Workspace))))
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
	r.noteOutcome(outcome, err)
	return outcome.Run
}

// end may be called again. No process may be left.
func (r *restorePoints) end(rec *Recorder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run := r.finish(); run != nil {
		rec.Run = run
	}
	if r.holder.Layer != nil {
		if err := r.holder.Layer.Close(); err != nil {
			r.notices = append(r.notices, notice.CleanupFailed(err))
		}
	}
	if r.scratch != "" {
		os.RemoveAll(r.scratch)
	}
	r.failures = nil
	r.flush(rec)
}

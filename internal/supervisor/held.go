package supervisor

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
)

// connectHolder tells the restore points how to hold what the commands leave for the host to run.
func (in *Instance) connectHolder(r *restorePoints, p *plan.Plan) {
	r.holder = &hold.Holder{}
	if p.Mediated && p.Undo.HasWritable() {
		in.layer = layer.New(p.State, p.RunID)
		r.holder.Layer = in.layer
	}
	r.unwritable = in.unwritable
	r.note = func() json.RawMessage { return in.noteFor(in.plan.Load(), r.granted) }
}

// noteFor returns the rules for holding under p, which has since been granted further writable folders.
func (in *Instance) noteFor(p *plan.Plan, granted []string) json.RawMessage {
	if in.backend == plan.Unconfined {
		return nil
	}
	whole := *p
	whole.Watch.Roots = slices.Concat(p.Watch.Roots, granted)
	return hold.Note(&whole, in.unwritable() != nil)
}

// unwritable returns a test for the paths that no command can change by itself under the Plan in force.
// It is nil if the backend enforces no guard.
func (in *Instance) unwritable() func(path string) bool {
	p := in.plan.Load()
	if backend.RowOf(plan.FeatureGuards).Lack(in.backend, p.Kernel()) != "" {
		return nil
	}
	// A named sandbox drops the guards whose files have gone.
	return func(path string) bool {
		return p.Rules.At(path).Access != plan.Write && in.plan.Load().Rules.At(path).Access != plan.Write
	}
}

// markEndOnDeath lets a later cordon tell a killed run's changes from those that the user makes afterwards.
func (in *Instance) markEndOnDeath(point *undo.Point) {
	sandbox, outlives := in.sandbox.(backend.EndMarker)
	if !outlives {
		return
	}
	// Without the mark, all that has changed until that cordon starts counts as the run's.
	if marker, err := point.EndMarker(); err == nil {
		sandbox.MarkEndOnDeath(marker)
		marker.Close()
	}
}

// holdKilledRuns holds what the workspace's killed runs have left, and reports whether there was any.
func holdKilledRuns(p *plan.Plan, rec *Recorder) bool {
	stateDir := p.State
	if stateDir == "" {
		stateDir = p.Undo.State
	}
	if stateDir == "" {
		return false
	}
	holder := &hold.Holder{State: stateDir}
	if err := undo.StoreIn(stateDir).Log(p.Workspace).With(holder).Recover(context.Background()); err != nil {
		rec.Notice(notice.NotHeld(err))
	}
	_, notices := holder.Take()
	rec.Notice(notices...)
	return len(notices) > 0
}

// addChanges records the id of a change set, which may be "". Where a run leaves two, each leads to the other.
func (rec *Recorder) addChanges(stateDir state.Dir, id string) {
	if rec.Changes == "" {
		rec.Changes = id
	} else if id != "" {
		changes.Join(stateDir, rec.Changes, id)
	}
}

package supervisor

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
)

// lateRoots has a restore point for each path that became writable while the sandbox ran. In the log,
// each has runs of its own.
type lateRoots struct {
	mu     sync.Mutex
	points []*restorePoints
}

// begin keeps one for root, which fresh grants.
func (l *lateRoots) begin(in *Instance, fresh *plan.Plan, root string, rec *Recorder) {
	covered := fresh.Undo
	covered.TooWide = nil
	covered.Roots = slices.DeleteFunc(slices.Clone(covered.Roots), func(other string) bool {
		return !paths.Within(other, root)
	})
	if len(covered.Roots) == 0 || covered.State == "" {
		return
	}
	r := &restorePoints{
		store: undo.StoreIn(covered.State), scope: undo.ScopeOf(fresh.Workspace, covered),
		holder:  &hold.Holder{State: covered.State, Unwritable: in.unwritableUnder(fresh)},
		network: new(journal).takeUnlogged,
		status:  new(0),
	}
	r.note = func() json.RawMessage { return hold.Note(fresh, r.holder.Unwritable != nil) }
	r.unwritable = in.unwritable
	options := r.options([]string{"cordon", "allow", "--write", root})
	if isEmpty := in.emptiness(); isEmpty != nil {
		options.Idle = isEmpty()
	}
	r.begin(context.Background(), options)
	r.flush(rec)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.points = append(l.points, r)
}

func (l *lateRoots) all() []*restorePoints {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.points
}

// inspect holds what the commands have left there so far. No guard watches for that.
func (l *lateRoots) inspect(rec *Recorder) {
	for _, r := range l.all() {
		r.inspect()
		r.report(rec)
	}
}

// end leaves the report's run to the workspace's own point. No process may be left.
func (l *lateRoots) end(rec *Recorder) {
	run := rec.Run
	for _, r := range l.all() {
		r.end(rec)
	}
	rec.Run = run
}

package supervisor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/report"
)

// Undo does what `cordon undo` does in a named sandbox's workspace. No command starts meanwhile.
func (in *Instance) Undo(asked control.Undo, rec *Recorder) (undone control.Undone, err error) {
	if slices.Contains(asked.Paths, "") {
		return undone, control.BadRequest("a path is empty; leave it out to take back the whole of the newest run")
	}
	request := undo.Request{To: asked.To, DryRun: asked.DryRun, Force: asked.Force, Command: []string{"cordon", "undo"}}
	for _, path := range asked.Paths {
		request.Paths = append(request.Paths, filepath.Clean(control.Join(in.Workspace(), string(path))))
	}
	var result undo.Result
	err = in.whileOpen(func() (err error) {
		result, err = in.takeBack(request, rec)
		return err
	})
	switch {
	case errors.Is(err, undo.ErrNothing):
		return undone, report.WithCode(report.CodeNothingToUndo, err)
	case errors.Is(err, undo.ErrConflict):
		const most = 50
		return undone, report.WithCode(report.CodeUndoConflict, fmt.Errorf(
			"nothing was undone, since these have changed after the run: %s; force overwrites them",
			shellword.Join(result.Conflicts[:min(len(result.Conflicts), most)])))
	default:
		return describeUndo(result), err
	}
}

func (in *Instance) takeBack(request undo.Request, rec *Recorder) (undo.Result, error) {
	// Without this check, some earlier run would be taken for this sandbox's newest.
	notKept := fmt.Errorf("%w: this sandbox keeps no restore point", undo.ErrNothing)
	r := in.restore
	if r == nil || r.store == "" || r.scope.Unlogged {
		return undo.Result{}, notKept
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.point == nil || r.scratch != "" {
		return undo.Result{}, notKept
	}
	// The Log reads each live Point from disk, as it does for any other process, and so needs its own Holder.
	holder := &hold.Holder{State: r.holder.State}
	result, err := r.store.Log(in.Workspace()).With(holder).Undo(context.Background(), request)
	_, held := holder.Take()
	rec.Notice(held...)
	return result, err
}

func describeUndo(result undo.Result) control.Undone {
	undone := control.Undone{ID: result.ID, Runs: []string{}, Paths: []control.Text{}, NotRestored: []control.Text{}}
	for _, run := range result.Runs {
		undone.Runs = append(undone.Runs, run.ID)
	}
	for _, change := range result.Changes {
		undone.Paths = append(undone.Paths, control.Text(change.Path))
	}
	undone.NotRestored = append(undone.NotRestored,
		rawtext.Convert[control.Text](slices.Concat(result.NotKept, result.Spared))...)
	return undone
}

package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/report"
)

// jobID is the same for every undo, so that one knows the temporary files of another.
const jobID = "undo"

// A Request says what to take back.
type Request struct {
	// To is the id of the oldest run to take back. If it is empty, the newest that is not undone is taken.
	To string
	// Paths are absolute. If there are some, only what lies at or beneath them is taken back.
	Paths         []string
	DryRun, Force bool
	// Command is what the log says of the undo.
	Command []string
	// Progress, if set, is told of each part that is done.
	Progress func(done, total int)
}

// A Result says what an undo did, or would do.
type Result struct {
	// Runs are those taken back, newest first. Overlapping are others that went on at the same time.
	Runs, Overlapping []*Run
	// Changes are the undo's own: each Before is what was there, and each After what it writes.
	Changes []tree.Change
	// Conflicts are the paths that have changed since the runs. NotKept are those that cannot be brought back.
	Conflicts, NotKept []string
	// Spared are left in place, since they cannot be kept and may be the only copy of something.
	Spared []string
	// ID is the undo's in the log. It is empty if nothing was written.
	ID string
}

// ErrConflict is the error of an undo that has written nothing because of its Result's Conflicts.
var ErrConflict = errors.New("files have changed since")

// ErrNothing is the error for a Request that no run matches.
var ErrNothing = errors.New("there is nothing to undo")

// A reversal is what the runs that are taken back did to one path.
type reversal struct {
	// original is what was there before the first, and left what the last has left there.
	original, left *tree.Node
	// edited says that something else changed the path between two of them.
	edited bool
}

// Undo takes back runs. It is logged as a run itself, and so can be taken back too.
func (l Log) Undo(ctx context.Context, request Request) (result Result, err error) {
	err = l.locked(func() error {
		runs, live, err := l.catchUp(ctx, !request.DryRun)
		if err != nil {
			return err
		}
		u := &undoer{Log: l, Request: request, result: &result, reversals: map[string]*reversal{}}
		if err := u.choose(runs); err != nil {
			return err
		}
		u.findOverlapping()
		return u.run(ctx, live)
	})
	return result, err
}

type undoer struct {
	Log
	Request
	result    *Result
	reversals map[string]*reversal
	scope     Scope
	// removedUnkept says that the runs have removed something that was not kept, at any path.
	removedUnkept bool
}

func within[S ~string](path string, dirs []S) bool {
	return len(dirs) == 0 || slices.ContainsFunc(dirs, func(dir S) bool { return paths.Within(path, string(dir)) })
}

// choose fills in the reversals, and the Result's Runs.
func (u *undoer) choose(runs []*Run) error {
	if u.To != "" {
		oldest := slices.IndexFunc(runs, func(r *Run) bool { return r.ID == u.To })
		if oldest < 0 {
			return noSuchRun(u.To)
		}
		for _, r := range runs[:oldest+1] {
			if _, err := u.include(r, func(string) bool { return true }); err != nil {
				return err
			}
		}
		return nil
	}
	// undoneBy holds, for each run, the undos that are in force.
	undoneBy := map[string][]*Run{}
	for _, r := range runs {
		isInForce := func(path string) bool {
			return !slices.ContainsFunc(undoneBy[r.ID], func(undo *Run) bool { return within(path, undo.Within) })
		}
		isUndoneWhole := slices.ContainsFunc(undoneBy[r.ID], func(undo *Run) bool { return len(undo.Within) == 0 })
		switch {
		case isUndoneWhole:
		case r.isUndo() && r.succeeded():
			for _, id := range r.Undoes {
				undoneBy[id] = append(undoneBy[id], r)
			}
		default:
			// An undo that was cut short is taken back together with the run that comes next.
			included, err := u.include(r, isInForce)
			if err != nil || included && !r.isUndo() {
				return err
			}
		}
	}
	return ErrNothing
}

// include adds the changes of a run that is older than those included so far. It reports whether any was wanted.
func (u *undoer) include(r *Run, isWanted func(path string) bool) (included bool, err error) {
	changes, err := u.Changes(r.ID)
	if err != nil {
		return false, err
	}
	isCutShort := r.isUndo() && !r.succeeded()
	if isCutShort {
		changes = u.ownChanges(r, changes)
	}
	for _, c := range changes {
		path := string(c.Path)
		u.removedUnkept = u.removedUnkept || isUnkept(c.Before)
		isTemporary := isCutShort && apply.IsTemporary(jobID, path)
		if !isTemporary && (!within(path, u.Paths) || !isWanted(path)) {
			continue
		}
		included = true
		if later := u.reversals[path]; later != nil {
			later.edited = later.edited || !u.same(path, c.After, later.original)
			later.original = c.Before
		} else {
			u.reversals[path] = &reversal{original: c.Before, left: c.After}
		}
	}
	if !included {
		return false, nil
	}
	// A path in a deleted directory needs that too.
	for _, c := range changes {
		path := string(c.Path)
		leadsToOne := func(named string) bool { return paths.Within(named, path) }
		if u.reversals[path] == nil && c.Before.Is(tree.Directory) && !c.After.Is(tree.Directory) &&
			slices.ContainsFunc(u.Paths, leadsToOne) {
			u.reversals[path] = &reversal{original: c.Before, left: c.After}
		}
	}
	u.result.Runs = append(u.result.Runs, r)
	u.widenScope(r)
	return true, nil
}

// ownChanges keeps, of what was recorded for an undo that was cut short, what it may have done itself. The rest is
// the user's work between its end and the next scan.
func (u *undoer) ownChanges(r *Run, changes []tree.Change) []tree.Change {
	touched := map[string]bool{}
	for _, id := range r.Undoes {
		theirs, _ := u.Changes(id) // One that has expired cannot be taken back any more.
		for _, c := range theirs {
			for path := string(c.Path); !touched[path]; path = paths.Parent(path) {
				touched[path] = true
			}
		}
	}
	return slices.DeleteFunc(changes, func(c tree.Change) bool {
		return !touched[string(c.Path)] && !apply.IsTemporary(jobID, string(c.Path))
	})
}

// widenScope has the undo's own restore point cover what r's did.
func (u *undoer) widenScope(r *Run) {
	if len(u.result.Runs) == 1 {
		u.scope = r.Scope
		return
	}
	skip := slices.DeleteFunc(slices.Concat(u.scope.Skip, r.Skip), func(path rawtext.String) bool {
		covers := func(s Scope) bool { return s.rootOf(string(path)) != "" && !slices.Contains(s.Skip, path) }
		return covers(u.scope) || covers(r.Scope)
	})
	roots := slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.scope.Roots, r.Roots))))
	u.scope.Skip = slices.Compact(slices.Sorted(slices.Values(skip)))
	u.scope.Roots = outermost(rawtext.Convert[string](roots), rawtext.Convert[string](skip))
}

// outermost returns the roots that a scan of no other root reaches, given the paths that it skips.
func outermost(roots, skip []string) (outer []rawtext.String) {
	for _, root := range roots {
		reaches := func(other string) bool {
			liesBetween := func(path string) bool { return paths.Within(root, path) && paths.Within(path, other) }
			return other != root && paths.Within(root, other) && !slices.ContainsFunc(skip, liesBetween)
		}
		if !slices.ContainsFunc(roots, reaches) {
			outer = append(outer, rawtext.String(root))
		}
	}
	return outer
}

// findOverlapping looks among the runs of every workspace, since worktrees share a git directory.
func (u *undoer) findOverlapping() {
	for _, log := range u.logs() {
		for _, other := range log.saved() {
			sharesRoot := slices.ContainsFunc(other.Roots, func(root rawtext.String) bool {
				holds := func(own rawtext.String) bool { return paths.Within(string(own), string(root)) }
				return u.scope.rootOf(string(root)) != "" || slices.ContainsFunc(u.scope.Roots, holds)
			})
			isChosen := slices.ContainsFunc(u.result.Runs, func(r *Run) bool { return r.ID == other.ID })
			if sharesRoot && !isChosen && slices.ContainsFunc(u.result.Runs, other.overlaps) {
				u.result.Overlapping = append(u.result.Overlapping, other)
			}
		}
	}
}

// run keeps a restore point, compares that with the reversals, and writes them.
func (u *undoer) run(ctx context.Context, live []*Point) error {
	if len(u.reversals) == 0 {
		return ErrNothing
	}
	p, _, err := u.begin(ctx, u.scope, Options{Command: u.Command, Idle: true}, true)
	if err != nil {
		return fmt.Errorf("nothing was undone, since the files cannot first be kept as they are: %w", err)
	}
	defer p.alive.Close()
	if err := u.spareGit(p.before); err != nil {
		p.remove()
		return err
	}
	steps := u.plan(p.before)
	if isRefused := len(u.result.Conflicts) > 0 && !u.Force; isRefused || u.DryRun {
		p.remove()
		if isRefused {
			return ErrConflict
		}
		return nil
	}
	for _, r := range u.result.Runs {
		p.run.Undoes = append(p.run.Undoes, r.ID)
	}
	p.run.Within = rawtext.Convert[rawtext.String](u.Paths)
	apply.Checkpoint()
	if err := errors.Join(p.saveRun(), os.RemoveAll(p.idlePath())); err != nil {
		p.remove()
		return err
	}
	if u.inspector != nil {
		u.inspector.Accept(steps)
	}
	job := &apply.Job{ID: jobID, Steps: steps, Roots: rawtext.Convert[string](u.scope.Roots), Progress: u.Progress}
	writeErr := job.Run()
	if err := u.finish(ctx, p, live, writeErr); err != nil || writeErr != nil {
		return fmt.Errorf("%w; nothing is lost, and the same command completes it", cmp.Or(writeErr, err))
	}
	return nil
}

// finish logs the undo, and gives the live Points a new start, so that it counts as no part of their runs.
func (u *undoer) finish(ctx context.Context, p *Point, live []*Point, writeErr error) error {
	apply.Checkpoint()
	p.run.Status = new(0)
	if writeErr != nil {
		p.run.Status = new(report.StatusSetupFailed)
	}
	now, err := p.scan(ctx)
	if err != nil {
		return err
	}
	outcome, err := p.record(now, nil)
	if err == nil && outcome.Run == nil && writeErr == nil {
		// Even if nothing had to be written, the next undo must go further back.
		p.run.Ended = p.run.Began
		err = u.save(p.run, nil)
	}
	if err != nil {
		return err
	}
	u.result.ID = p.run.ID
	apply.Checkpoint()
	p.remove()
	for _, other := range live {
		if err := other.startAfterUndo(ctx); err != nil {
			return err
		}
	}
	return nil
}

// startAfterUndo keeps the Run as it is if a new start would hide a change from the Inspector.
func (p *Point) startAfterUndo(ctx context.Context) (err error) {
	if err := p.reload(); err != nil {
		return err
	}
	p.latest, _ = p.log.loadLatest(p.run.Scope)
	var now look
	if p.isIdle() {
		now, err = p.scanIdle(ctx)
	} else {
		now, err = p.inspect(ctx, true)
	}
	if err != nil || !now.isClean {
		return err
	}
	return p.start(ctx, &Run{Scope: p.run.Scope, Command: p.run.Command}, now, false)
}

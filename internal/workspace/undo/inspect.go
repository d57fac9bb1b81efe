package undo

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const (
	// maxInspections bounds the rounds against a process that keeps writing what the Inspector takes away.
	maxInspections = 3
	// maxTearDown is how long the processes of a killed cordon are waited for.
	maxTearDown = 2 * time.Second
)

// An Inspector sees what a Run has changed before that is recorded, and may take some of it back. It is asked only
// about a Point that has a note, in which it finds its rules for that Run.
type Inspector interface {
	// Places returns further real paths to scan, which the roots' scans do not show. The log leaves them out.
	Places(note json.RawMessage, roots tree.Forest) []string
	// Needs returns a test for the files whose content must be kept, whatever the bounds.
	Needs(note json.RawMessage, scans tree.Forest) func(path string) bool
	Inspect(Span) Verdict
	// Accept is told what an undo is about to write.
	Accept([]apply.Step)
	// Refuses reports whether an undo must not write a file.
	Refuses(path string, n *tree.Node) bool
}

// A Span is a Run, up to one scan.
type Span struct {
	Note json.RawMessage
	// Dir is the Point's directory, which outlasts a kill.
	Dir           string
	Before, After tree.Forest
	// Open returns the content of a file that has a Hash.
	Open  func(*tree.Node) (*os.File, error)
	Began time.Time
	// IsOwn says that this process runs the commands, and IsKilled that the one which did is gone.
	IsOwn, IsKilled bool
	// Ended is when the last process of a killed Run was gone, or zero if that is not known.
	Ended time.Time
	// GoesOn says that the Run's processes may still be at work, and that it will be inspected again.
	GoesOn bool
	// OthersSince returns the start of the workspace's oldest other Run of which that is true, or zero.
	OthersSince func() time.Time
}

// A Verdict is what an Inspector did.
type Verdict struct {
	// Rewrote says that the files are no longer as scanned, and Postponed that some are left for a later look.
	Rewrote, Postponed bool
}

// With returns a Log that has an Inspector. Without one, a killed Run that has a note is left for another cordon.
func (l Log) With(inspector Inspector) Log {
	l.inspector = inspector
	return l
}

// A look is the scans of a Point at one time.
type look struct {
	*capture
	roots, places scans
	// isClean says that the Inspector has left nothing in them for later.
	isClean bool
}

// newCapture returns one of the Point's Scope.
func (p *Point) newCapture(afterCommand bool) *capture {
	return p.log.newCapture(p.run.Scope, p.note, afterCommand)
}

func (l Log) newCapture(scope Scope, note json.RawMessage, afterCommand bool) *capture {
	c := &capture{Store: l.Store, Scope: scope, afterCommand: afterCommand}
	if l.inspector != nil && note != nil {
		c.needs = func(now scans) func(string) bool { return l.inspector.Needs(note, tree.Forest(now)) }
	}
	return c
}

// scan looks at the files as the commands have left them.
func (p *Point) scan(ctx context.Context) (now look, err error) {
	now.capture = p.newCapture(true)
	now.skipsUnchanged = p.run.Unlogged
	if now.roots, err = now.run(ctx, p.latest); err != nil {
		return now, err
	}
	p.latest = now.roots
	now.places, err = p.newCapture(true).runPlaces(ctx, p.placeNames, p.places)
	return now, err
}

// inspect returns the scans of the files as the Inspector has left them. goesOn says that processes may still run.
func (p *Point) inspect(ctx context.Context, goesOn bool) (look, error) {
	now, err := p.scan(ctx)
	if err != nil || p.log.inspector == nil || p.note == nil {
		now.isClean = true
		return now, err
	}
	span := Span{
		Note: p.note, Dir: p.dir, Before: join(p.before, p.places), Open: p.log.Open, Began: p.run.Began,
		IsOwn: p.isOwn, IsKilled: p.isKilled, Ended: p.ended, GoesOn: goesOn, OthersSince: p.othersSince,
	}
	for range maxInspections {
		span.After = join(now.roots, now.places)
		verdict := p.log.inspector.Inspect(span)
		if !verdict.Rewrote {
			now.isClean = !verdict.Postponed
			break
		}
		earlier := now.capture
		if now, err = p.scan(ctx); err != nil {
			break
		}
		now.replaced += earlier.replaced
		for root, changed := range earlier.changed {
			now.changed[root] = now.changed[root] || changed
		}
	}
	return now, err
}

func (p *Point) othersSince() (since time.Time) {
	for _, other := range p.log.openPoints() {
		if other.readRun() != nil || other.note == nil || other.isIdle() || other.dir == p.dir {
			continue
		}
		lock, err := state.LockFile(other.lockPath(), state.IfFree)
		if err == nil {
			lock.Close()
		} else if since.IsZero() || other.run.Began.Before(since) {
			since = other.run.Began
		}
	}
	return since
}

// Inspect has the Inspector look at the Run so far, whose processes may go on. It logs nothing.
func (p *Point) Inspect(ctx context.Context) error {
	return p.log.locked(func() error {
		if err := p.reload(); err != nil || p.isIdle() {
			return err
		}
		now, err := p.inspect(ctx, true)
		if err != nil {
			return err
		}
		return p.log.saveLatest(now.roots, now.changed)
	})
}

// SetNote replaces the note of a Point under which no command has run.
func (p *Point) SetNote(note json.RawMessage) error {
	if slices.Equal(note, p.note) {
		return nil
	}
	return p.log.locked(func() error {
		if err := p.reload(); err != nil {
			return err
		}
		p.note = note
		return p.saveRun()
	})
}

func (p *Point) endPath() string { return filepath.Join(p.dir, "ended") }

// EndMarker returns a locked file for a process that outlives a killed cordon. That writes to the file once the
// Run's last process is gone, so that later changes are known to be the user's.
func (p *Point) EndMarker() (*os.File, error) { return state.LockFile(p.endPath(), state.IfFree) }

// awaitEnd returns when the EndMarker was written, or zero.
func (p *Point) awaitEnd() time.Time {
	for began := time.Now(); time.Since(began) < maxTearDown; time.Sleep(10 * time.Millisecond) {
		marker, err := state.Lock(p.endPath(), state.IfFree)
		if err == nil {
			marker.Close()
		}
		if !errors.Is(err, state.ErrBusy) {
			break
		}
	}
	if info, err := os.Stat(p.endPath()); err == nil && info.Size() > 0 {
		return info.ModTime()
	}
	return time.Time{}
}

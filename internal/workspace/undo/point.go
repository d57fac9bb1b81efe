package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// maxCommandSize bounds the bytes of a command that a Run keeps.
	maxCommandSize = 4096
	// maxNamed bounds the files that a notice names as not kept.
	maxNamed = 5
)

// A Point is a restore point whose Run goes on. Its state is on disk, so that another cordon can record the Run if
// this one is killed, or give it a new start after an undo.
type Point struct {
	log Log
	dir string
	// alive is locked for as long as the process that made the Point lives.
	alive *os.File
	run   *Run
	// before holds the scans from the start, and latest those of the last Record. Either is nil if it is not loaded.
	before, latest scans

	// note is nil unless the Run is to be inspected. places holds the scans of placeNames from the start.
	note       json.RawMessage
	placeNames []string
	places     scans
	// These are for the Span.
	isOwn, isKilled bool
	ended           time.Time
}

// An openRun is the content of a Point's run.json.
type openRun struct {
	*Run
	Note   json.RawMessage  `json:"note,omitempty"`
	Places []rawtext.String `json:"places,omitempty"`
}

// Options are what Begin takes besides the Scope.
type Options struct {
	Command []string
	// Idle says that no command starts yet, so that what changes until Resume is not the Run's doing.
	Idle bool
	// Progress, if set, is told how many bytes are stored, of how many. Any goroutine may call it.
	Progress func(done, total int64)
	// Inspector, if set, sees the runs that were killed, and with a Note this one too.
	Inspector Inspector
	Note      json.RawMessage
}

// Begin keeps a restore point. The notices name, once each, what it lacks.
func (s Store) Begin(ctx context.Context, scope Scope, o Options) (p *Point, notices []report.Notice, err error) {
	log := s.Log(string(scope.Workspace)).With(o.Inspector)
	err = log.locked(func() error {
		others := log.recoverKilled(ctx)
		p, notices, err = log.begin(ctx, scope, o, len(others) > 0)
		return err
	})
	return p, notices, err
}

// locked calls act with the Log to itself, and with the objects safe from a sweep.
func (l Log) locked(act func() error) error {
	own, err := lock(l.dir, state.Exclusive)
	if err != nil {
		return err
	}
	defer own.Close()
	objects, err := lock(string(l.Store), state.Shared)
	if err != nil {
		return err
	}
	defer objects.Close()
	return act()
}

// scanAnew stores the files of a Scope. The capture's own Scope lacks the roots that are crowded.
func (l Log) scanAnew(ctx context.Context, scope Scope, o Options, amongOthers bool) (*capture, scans, error) {
	// Finding out again that a root is crowded would take as long as the first time.
	scope.Roots = slices.DeleteFunc(slices.Clone(scope.Roots), func(root rawtext.String) bool {
		return l.hasTold("crowded " + string(root))
	})
	earlier, stale := l.loadLatest(scope)
	c := l.newCapture(scope, o.Note, amongOthers)
	c.progress = o.Progress
	now, err := c.run(ctx, earlier)
	if err == nil {
		err = l.saveLatest(now, c.changed, stale)
	}
	if err != nil {
		return nil, nil, err
	}
	l.addGarbage(c.replaced)
	c.Roots = slices.DeleteFunc(c.Roots, func(root rawtext.String) bool {
		return slices.Contains(c.crowded, string(root))
	})
	return c, now, nil
}

// begin needs the Log locked. amongOthers says that a command of the workspace may be running.
func (l Log) begin(ctx context.Context, scope Scope, o Options, amongOthers bool) (*Point, []report.Notice, error) {
	c, before, err := l.scanAnew(ctx, scope, o, amongOthers)
	if err != nil {
		return nil, nil, err
	}
	p := &Point{log: l, dir: filepath.Join(l.dir, "open", newID()), note: o.Note, isOwn: true}
	if p.alive, err = lock(p.dir, state.Exclusive); err != nil {
		return nil, nil, err
	}
	if o.Idle {
		p.markIdle()
	}
	if err := p.start(ctx, &Run{Scope: c.Scope, Command: shorten(o.Command)}, look{roots: before}, true); err != nil {
		p.remove()
		return nil, nil, err
	}
	return p, c.notices(), nil
}

func shorten(command []string) (kept []rawtext.String) {
	room := maxCommandSize
	for _, word := range command {
		if len(word) >= room {
			return append(kept, rawtext.String(word[:room]+"…"))
		}
		kept = append(kept, rawtext.String(word))
		room -= len(word) + 1
	}
	return kept
}

func (c *capture) notices() (notices []report.Notice) {
	for _, root := range c.crowded {
		if c.tell("crowded "+root) && !c.Unlogged {
			notices = append(notices, notice.RootNotKept(root))
		}
	}
	if c.Unlogged {
		return nil
	}
	slices.SortStableFunc(c.missed, func(a, b file) int { return cmp.Compare(b.Size, a.Size) })
	var largest []string
	isNews := false
	for _, f := range c.missed[:min(len(c.missed), maxNamed)] {
		largest = append(largest, f.path)
		isNews = c.tell("file "+f.path) || isNews
	}
	if isNews {
		notices = append(notices, notice.FilesNotKept(largest, len(c.missed)))
	}
	return notices
}

// TellNotKept returns the notice, if it is new, about a writable path that no restore point covers.
func (s Store) TellNotKept(root string) []report.Notice {
	if !s.tell("crowded " + root) {
		return nil
	}
	return []report.Notice{notice.RootNotKept(root)}
}

func (p *Point) scanPath(root string) string { return filepath.Join(p.dir, state.Key(root)) }
func (p *Point) lockPath() string            { return filepath.Join(p.dir, "lock") }
func (p *Point) runPath() string             { return filepath.Join(p.dir, "run.json") }

// start gives the Point a new Run, which starts from a look. isLatest says that this has just been saved as such.
func (p *Point) start(ctx context.Context, r *Run, from look, isLatest bool) error {
	r.Version, r.ID, r.Began = formatVersion, newID(), time.Now()
	old, before := p.before, from.roots
	p.run, p.before, p.latest = r, before, before
	for root, top := range before {
		// A run of another workspace may have replaced a root's latest scan, but with one that is no older.
		if isLatest && os.Link(p.log.scanPath(root), p.scanPath(root)) == nil || top != nil && top == old[root] {
			continue
		}
		if err := saveScan(p.scanPath(root), top); err != nil {
			return err
		}
	}
	if err := p.startPlaces(ctx, before, from.places); err != nil {
		return err
	}
	return p.saveRun()
}

func (p *Point) saveRun() error {
	data, err := json.Marshal(openRun{Run: p.run, Note: p.note, Places: rawtext.Convert[rawtext.String](p.placeNames)})
	if err != nil {
		return err
	}
	return writeBytes(p.runPath(), data)
}

// reload takes on the Run that is on disk, and loads its scans unless it has them.
func (p *Point) reload() error {
	if err := p.readRun(); err != nil || p.before != nil {
		return err
	}
	before := scans{}
	for _, root := range rawtext.Convert[string](p.run.Roots) {
		top, _, err := loadScan(p.scanPath(root))
		if err != nil {
			return err
		}
		before[root] = top
	}
	if len(p.placeNames) > 0 {
		packed, _, err := loadScan(p.scanPath(placesRoot))
		if err != nil {
			return err
		}
		p.places = unpackPlaces(packed, p.placeNames)
	}
	p.before, p.latest = before, before
	return nil
}

func (p *Point) readRun() error {
	data, err := os.ReadFile(p.runPath())
	if err != nil {
		return err
	}
	r := openRun{Run: &Run{}}
	if err := json.Unmarshal(data, &r); err != nil || r.Version != formatVersion {
		return fmt.Errorf("%s is damaged, or a newer cordon wrote it", p.runPath())
	}
	if p.run == nil || p.run.ID != r.ID {
		p.Forget()
	}
	p.run, p.note, p.placeNames = r.Run, r.Note, rawtext.Convert[string](r.Places)
	return nil
}

// Forget gives back the memory of the scans, which are read again when they are needed.
func (p *Point) Forget() { p.before, p.latest, p.places = nil, nil, nil }

// An Outcome is what a Run has changed so far.
type Outcome struct {
	// Run is nil if it has changed nothing, and has not used the proxy.
	Run *report.Run
	// Lost is a path at which it has removed work that git could not bring back, or "".
	Lost string
	// Notices name what the restore point of a Restart lacks.
	Notices []report.Notice
}

// An Ending says how the commands of a Run went.
type Ending struct {
	// Status is nil if the last is still running.
	Status *int
	// MoreCommands counts those that have started without a call of Resume.
	MoreCommands int
	// Idle says that no process is left, so that what changes from now on is not the Run's doing.
	Idle bool
	// Network is what has gone through the proxy since the last Ending.
	Network *report.Network
	// Unwritable, if set, reports the paths that no command could change.
	Unwritable func(path string) bool
}

// Record saves what the Run has changed up to now.
func (p *Point) Record(ctx context.Context, end Ending) (outcome Outcome, err error) {
	err = p.log.locked(func() error {
		if outcome, _, err = p.conclude(ctx, end); err != nil {
			return err
		}
		if end.Idle {
			p.markIdle()
		}
		return p.saveRun()
	})
	return outcome, err
}

// conclude inspects and records. It needs the Log locked.
func (p *Point) conclude(ctx context.Context, end Ending) (outcome Outcome, now look, err error) {
	if err := p.reload(); err != nil {
		return outcome, now, err
	}
	p.run.Status = end.Status
	p.run.MoreCommands += end.MoreCommands
	if !p.run.Unlogged {
		p.run.Network = p.run.Network.With(end.Network)
	}
	if now, err = p.inspect(ctx, !end.Idle); err != nil {
		return outcome, now, err
	}
	outcome, err = p.record(now, end.Unwritable)
	return outcome, now, err
}

// End is Record for the last time. After an error the Point stays, for a later cordon to record.
func (p *Point) End(ctx context.Context, end Ending) (outcome Outcome, err error) {
	defer p.alive.Close()
	err = p.log.locked(func() error {
		if !p.isIdle() {
			end.Idle = true
			if outcome, _, err = p.conclude(ctx, end); err != nil {
				return err
			}
		}
		p.remove()
		return nil
	})
	p.log.sweepIfDue(p.run.MaxSize)
	return outcome, err
}

// Drop removes a Point under which no command has run.
func (p *Point) Drop() { p.remove() }

// remove deletes the Run first, so that what a crash leaves of the rest counts for nothing.
func (p *Point) remove() {
	os.RemoveAll(p.runPath())
	p.alive.Close()
	os.RemoveAll(p.dir)
}

// record needs the Log locked, and the Point loaded.
func (p *Point) record(now look, unwritable func(string) bool) (outcome Outcome, err error) {
	c, after := now.capture, now.roots
	var all []tree.Change
	if !p.run.Unlogged {
		all = p.before.diff(after)
	}
	changes := p.log.worthRecording(all, unwritable)
	if len(changes) == 0 && p.run.Network == nil {
		os.RemoveAll(p.log.runPath(p.run.ID)) // An earlier Record may have found changes that have been reverted.
		p.log.addGarbage(c.replaced)
		return outcome, p.log.saveLatest(after, c.changed)
	}
	p.run.Ended = time.Now()
	p.run.count(changes)
	if err := errors.Join(p.log.save(p.run, changes), p.log.saveLatest(after, c.changed)); err != nil {
		return outcome, err
	}
	p.log.expire(p.run, c.kept)
	outcome.Run = new(p.run.Run)
	if !p.run.isUndo() {
		outcome.Lost = p.lostWork(changes, all)
	}
	return outcome, nil
}

package hold

import (
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/report"
)

// A Change is what a run did to one file or link.
type Change struct {
	// Path is a real path.
	Path string
	// Before and After are nil for nothing, and a directory counts as nothing. Their Hash may be zero.
	Before, After *tree.Node
	// OpenBefore and OpenAfter return the content of a regular file.
	OpenBefore, OpenAfter func() (*os.File, error)
	// OnHost says that After is on the host now. Otherwise it is only in a layer, and the host's file is untouched.
	OnHost bool
	// IsGitConfig says that Before is the host's config, and After is that with the withheld edits. It is always held.
	IsGitConfig bool
	// isLayered says that a Layer has seen the command make the change, and has kept Before just then.
	isLayered bool
}

// A Holder is an undo.Inspector. Only one goroutine may use it at a time.
type Holder struct {
	// State is empty if there is no place for a change set. What would be held is then renamed.
	State state.Dir
	// Layer, if set, has the writes of this process's run to guarded files.
	Layer *layer.Layer
	// Unwritable, if set, reports the paths at which a change is the user's own. It applies to this process's
	// run. For any other, and without it, the note's rules decide.
	Unwritable func(path string) bool
	// GitRuns, if set, reports whether git runs in this process's sandbox.
	GitRuns func() bool
	// AcceptsAll says that Accept is given only files that count, whatever their names.
	AcceptsAll bool

	id      string
	notices []report.Notice
	pauses  []pause
	// asides lists the new names of the files that were renamed.
	asides []string
	// toldOfMove says that the user knows of a new checkout around the working directory.
	toldOfMove bool
	// abandoned holds the layers of killed runs, by their ids.
	abandoned map[string]*layer.Layer
}

// Take returns what is new to tell, and the id of the last set of this process's own run, or "".
func (h *Holder) Take() (id string, notices []report.Notice) {
	id, notices = h.id, h.notices
	h.id, h.notices = "", nil
	return id, notices
}

// An inspection is one look at a Span.
type inspection struct {
	*survey
	undo.Span
	holder *Holder
	memory memory
	writes layer.Writes
	// found holds the changes of the scans, by path.
	found map[string]Change
	// gone holds the directories that are no longer at their paths, by inode.
	gone map[uint64]string
	// opened lists the directories whose modes are changed for the time, outermost first.
	opened []openedDir
	// usual returns the usual places.
	usual func() []string
	// hidden lists the paths that matter, and that the scans leave out.
	hidden []string
	// checkouts holds, by directory, the one around it, or nil.
	checkouts   map[string]*checkout
	packIndexes map[string]*os.File
	settlements map[string]settlement
}

// Inspect implements undo.Inspector.
func (h *Holder) Inspect(span undo.Span) (verdict undo.Verdict) {
	r, err := parseRules(span.Note)
	if err != nil {
		h.notices = append(h.notices, notice.NotHeld(err))
		return verdict
	}
	h.withWrites(span, r.RunID, func(writes layer.Writes) (postponed []string) {
		verdict, postponed = h.inspect(span, r, writes)
		return postponed
	})
	return verdict
}

// inspect also returns the paths that it leaves for a later look.
func (h *Holder) inspect(span undo.Span, r *rules, writes layer.Writes) (verdict undo.Verdict, postponed []string) {
	in := &inspection{
		writes: writes,
		survey: newSurvey(r, span.After), Span: span, holder: h, memory: memoryIn(h.State),
		found: map[string]Change{}, gone: map[uint64]string{}, checkouts: map[string]*checkout{},
		packIndexes: map[string]*os.File{},
	}
	in.usual = sync.OnceValue(func() []string { return r.usualPlaces(func(string) bool { return false }) })
	defer in.close()
	in.findChanges()
	layered := in.layered()
	if len(in.found)+len(layered) == 0 {
		in.memory.remember(r.workspace(), in.hidden)
		return verdict, nil
	}
	in.explore()
	d := in.decide(layered)
	in.carryOut(d)
	in.markStaged()
	in.memory.remember(r.workspace(), in.hidden)
	in.noteMovedWorkspace()
	return undo.Verdict{Rewrote: len(d.held)+len(d.passed) > 0, Postponed: len(d.postponed) > 0}, d.postponed
}

func (in *inspection) close() {
	in.closeDirs()
	for _, index := range in.packIndexes {
		index.Close()
	}
}

// Needs implements undo.Inspector.
func (h *Holder) Needs(note json.RawMessage, scans tree.Forest) func(path string) bool {
	r, err := parseRules(note)
	if err != nil {
		return func(string) bool { return false }
	}
	s := newSurvey(r, scans)
	s.explore()
	return func(path string) bool { return s.kindOfFile(path) > harmless || s.isIndex(path) }
}

// isUsers reports whether a change is known not to be the run's.
func (in *inspection) isUsers(c Change) bool {
	switch {
	case c.isLayered, in.writes.IsReleased(c.Path):
	case c.Before.Is(tree.File) && c.Before.Links > 1 && c.After != nil && c.After.Inode == c.Before.Inode:
		// The run may have written it under another name.
	case in.IsOwn && in.holder.Unwritable != nil:
		return in.holder.Unwritable(c.Path)
	case in.Enforced && !in.isWritable(c.Path):
		return true
	}
	return !in.Ended.IsZero() && in.changeTime(c).After(in.Ended)
}

// changeTime goes, for a deletion, by the directory that is left.
func (in *inspection) changeTime(c Change) time.Time {
	n := c.After
	for dir := range above(c.Path) {
		if n != nil {
			break
		}
		n = in.After.At(dir)
	}
	if n == nil {
		return time.Time{}
	}
	return time.Unix(0, n.Changed)
}

// tell words the one line about a set.
func (in *inspection) tell(id string, held []heldChange) {
	told := notice.Held{ID: id, WasKilled: in.IsKilled}
	for _, c := range held {
		told.IsStaged = told.IsStaged || c.isStaged
		told.HasExecLines = told.HasExecLines || in.classify(c.Path).kind == todoList
		name := changes.Relative(c.anchor, in.workspace())
		for _, key := range c.keys {
			told.Names = append(told.Names, name+":"+key)
		}
		if len(c.keys) == 0 {
			told.Names = append(told.Names, name)
		}
	}
	h := in.holder
	h.notices = append(h.notices, notice.ExecutablesHeld(told))
	if !in.IsOwn {
		return
	}
	if h.id != "" {
		changes.Join(h.State, h.id, id)
	}
	h.id = id
}

package hold

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
)

// withWrites calls judge with what a Span's commands did to guarded files. Those of a run that goes on in
// another process are left to that.
func (h *Holder) withWrites(span undo.Span, runID string, judge func(layer.Writes) (postponed []string)) {
	var l *layer.Layer
	var err error
	switch {
	case span.IsOwn:
		l = h.Layer
	case span.IsKilled && runID != "":
		l, err = h.abandonedLayer(runID)
	}
	if l == nil {
		judge(layer.Writes{})
	} else {
		err = l.Take(span.GoesOn, judge)
	}
	if err == nil && l != nil && span.IsKilled {
		err = l.Close()
	}
	if err != nil {
		h.notices = append(h.notices, notice.NotHeld(err))
	}
}

// abandonedLayer opens each only once, since a Span is inspected again after its layer is removed.
func (h *Holder) abandonedLayer(runID string) (l *layer.Layer, err error) {
	if l, isKnown := h.abandoned[runID]; isKnown {
		return l, nil
	}
	if h.abandoned == nil {
		h.abandoned = map[string]*layer.Layer{}
	}
	h.abandoned[runID], err = layer.Abandoned(h.State, runID)
	return h.abandoned[runID], err
}

// layered returns the changes that the run's layer has seen.
func (in *inspection) layered() (changes []Change) {
	for _, written := range in.writes.Changes {
		c := Change{
			Path: written.Path, Before: leaf(written.Before), After: leaf(written.After),
			OpenBefore: func() (*os.File, error) { return tree.Open(written.BeforeFile) },
			OpenAfter:  func() (*os.File, error) { return tree.Open(written.AfterFile) },
			OnHost:     written.OnHost, IsGitConfig: written.IsGitConfig, isLayered: true,
		}
		if (c.Before != nil || c.After != nil) && (!c.OnHost || !in.isUsers(c)) {
			changes = append(changes, c)
		}
	}
	return changes
}

// replacesUnsavedEdit reports whether a change replaces what the user wrote during the run, which neither git nor
// the restore point has.
func (in *inspection) replacesUnsavedEdit(c Change) bool {
	if !c.isLayered || !c.Before.Is(tree.File) || c.keepsContent() {
		return false
	}
	sinceStart := Change{After: c.Before, OpenAfter: c.OpenBefore}
	sinceStart.Before, sinceStart.OpenBefore = in.earlier(c.Path)
	_, isKnown := in.Before.Find(c.Path)
	return isKnown && !sinceStart.keepsContent() && !in.gitHasBefore(c)
}

package audit

import (
	"errors"
	"io/fs"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// history is a run's record of the settings that are guarded only because git
// does not track them. It is written before the run, which could add them to the
// index and then be killed.
type history struct {
	plan   *plan.Plan
	record state.Record
	files  state.Guarded
}

func openHistory(p *plan.Plan) (h history, err error) {
	h = history{plan: p, record: p.State.NewRecord(), files: state.Guarded{}}
	if p.State == "" {
		return h, nil
	}
	for _, root := range p.Watch.Roots {
		err = errors.Join(err, p.State.MarkWritable(root))
	}
	for _, untracked := range p.Watch.Untracked {
		walk(untracked, func(path string, info fs.FileInfo) { h.files[rawtext.String(path)] = state.Stamp(info) })
	}
	if len(h.files) == 0 {
		return h, err
	}
	return h, errors.Join(err, h.record.Set(h.files))
}

// close keeps in the record just what the run made git track, and returns that.
func (h history) close() (added []string) {
	if len(h.files) == 0 {
		return nil
	}
	kept := state.Guarded{}
	for top, untracked := range h.plan.Watch.Untracked {
		for _, path := range gitrepo.Open(top).Tracked(untracked) {
			if stamp, listed := h.files[rawtext.String(path)]; listed && !h.plan.Watch.StillGuarded[path] {
				kept[rawtext.String(path)] = stamp
				added = append(added, path)
			}
		}
	}
	err := h.record.Set(kept)
	_, stale, _ := h.plan.State.Guarded() // Resolving a Plan reports a damaged record.
	for _, record := range stale {
		err = errors.Join(err, record.Set(nil))
	}
	if err != nil {
		logrus.WithError(err).Debug("more stays guarded than need be")
	}
	return added
}

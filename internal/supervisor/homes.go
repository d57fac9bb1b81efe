package supervisor

import (
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// keepHomes takes over the sandbox's own home directories, and closes them once no process is left.
func (in *Instance) keepHomes(stateDir state.Dir, workspace string) {
	in.onClose(func(rec *Recorder) {
		for _, own := range in.sandbox.Info().Homes {
			// Where they are mounts, the user's files cannot be removed.
			if in.backend != plan.Container {
				if removed := own.Removed(); len(removed) > 0 {
					rec.Notice(notice.HomeRemovalsIgnored(own.Original, removed))
				}
			}
			for _, h := range append(own.Abandoned(), own) {
				id, notices := changes.CloseHome(h, in.review, stateDir, workspace)
				rec.addChanges(stateDir, id)
				rec.Notice(notices...)
			}
		}
	})
}

// reportStrays names, after one command of a named sandbox, what is new at the top of its home directories.
func (in *Instance) reportStrays(rec *Recorder) {
	for _, h := range in.sandbox.Info().Homes {
		if names := h.NewStrays(); len(names) > 0 {
			rec.Notice(notice.HomeWritesKept(h.Original, names, h.Files()))
		}
	}
}

package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// No backend can let a command make hidden directories in its home, and refuse it every other new name.
// So what it leaves under another name goes into a change set, and the user is told.

// keepHomes takes over the sandbox's own home directories, and closes them once no process is left.
func (in *Instance) keepHomes(stateDir state.Dir, workspace string) {
	in.onClose(func(rec *Recorder) {
		for _, own := range in.sandbox.Info().Homes {
			if in.backend != plan.Container {
				if removed := own.Removed(); len(removed) > 0 {
					rec.Notice(notice.HomeRemovalsIgnored(listInHome(own, removed)))
				}
			}
			for _, h := range append(own.Abandoned(), own) {
				in.closeHome(h, &plan.Plan{Workspace: workspace, ChangeSet: stateDir.NewChangeSet()}, rec)
			}
		}
	})
}

// closeHome puts the strays of h into the run's change set, or else into the new one that empty describes.
func (in *Instance) closeHome(h *home.Home, empty *plan.Plan, rec *Recorder) {
	staying, err := h.Close(func(names []string) error {
		if in.review != nil {
			return in.review.Adopt(h.Original, h.Files(), names)
		}
		review, err := changes.Begin(empty)
		if err != nil {
			return err
		}
		adoptErr := review.Adopt(h.Original, h.Files(), names)
		id, _, err := review.End()
		if id != "" {
			rec.Changes = id
			rec.Notice(notice.HomeWritesHeld(listInHome(h, names), id))
		}
		return errors.Join(adoptErr, err)
	})
	if len(staying) > 0 {
		rec.Notice(notice.HomeWritesKept(listInHome(h, staying), h.Files()))
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		rec.Notice(notice.CleanupFailed(fmt.Errorf("tidy the sandbox's home folder: %w", err)))
	}
}

// reportStrays names, after one command of a named sandbox, what is new at the top of its home directories.
func (in *Instance) reportStrays(rec *Recorder) {
	for _, h := range in.sandbox.Info().Homes {
		if names := h.NewStrays(); len(names) > 0 {
			rec.Notice(notice.HomeWritesKept(listInHome(h, names), h.Files()))
		}
	}
}

func listInHome(h *home.Home, names []string) string {
	const most = 10
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, filepath.Join(h.Original, name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", shellword.Join(shown), len(names)-most)
	}
	return shellword.Join(shown)
}

package changes

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/report"
)

// No backend can let a command make hidden directories in its home, and refuse it every other new name.
// So what it leaves under another name goes into a change set, and the user is told.

// CloseHome closes a sandbox's own home, and puts its strays into review. If that is nil they go into a new
// set of the workspace, whose id it returns.
func CloseHome(h *home.Home, review *Review, stateDir state.Dir, workspace string) (id string, _ []report.Notice) {
	var notices []report.Notice
	staying, err := h.Close(func(names []string) error {
		if review != nil {
			return review.Adopt(h.Original, h.Files(), names)
		}
		own, err := Begin(&plan.Plan{Workspace: workspace, ChangeSet: stateDir.NewChangeSet()})
		if err != nil {
			return err
		}
		adoptErr := own.Adopt(h.Original, h.Files(), names)
		id, _, err = own.End()
		if id != "" {
			notices = append(notices, notice.HomeWritesHeld(h.Original, names, id))
		}
		return errors.Join(adoptErr, err)
	})
	if len(staying) > 0 {
		notices = append(notices, notice.HomeWritesKept(h.Original, staying, h.Files()))
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		notices = append(notices, notice.CleanupFailed(fmt.Errorf("tidy %s: %w", filepath.Dir(h.Files()), err)))
	}
	return id, notices
}

// HoldStrays makes change sets of what killed runs have left in the homes of stores.
func HoldStrays(stateDir state.Dir, stores []state.Store) (notices []report.Notice) {
	for _, store := range stores {
		for _, h := range home.Unused(store) {
			_, more := CloseHome(h, nil, stateDir, store.Workspace)
			notices = append(notices, more...)
		}
	}
	return notices
}

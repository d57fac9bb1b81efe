package hold

import (
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A named sandbox is not scanned at once after each command. Until it is, the times of the files tell
// which changes the user has made while it had no process.

// A pause is a time in which the sandbox had no process. Its end is zero while it lasts.
type pause struct{ start, end time.Time }

// BeginPause says that the sandbox has no process, and that its usual places hold nothing uninspected.
func (h *Holder) BeginPause() { h.pauses = append(h.pauses, pause{start: time.Now()}) }

// EndPause says that a command starts, which can give no file a time before now.
func (h *Holder) EndPause(now time.Time) {
	if last := len(h.pauses) - 1; last >= 0 && h.pauses[last].end.IsZero() {
		h.pauses[last].end = now
	}
}

// ForgetPauses is for a run that starts anew.
func (h *Holder) ForgetPauses() { h.pauses = nil }

func (in *inspection) isFromPause(c Change) bool {
	if !in.IsOwn || c.isLayered || len(in.holder.pauses) == 0 {
		return false
	}
	changed := in.changeTime(c)
	// Times in whole seconds cannot tell.
	if changed.Nanosecond() == 0 || changed.After(time.Now()) {
		return false
	}
	// A file's time may lag, so that it seems to precede the pause. In a usual place it would have been found then.
	var lag time.Duration
	if slices.ContainsFunc(in.usual(), func(place string) bool { return paths.Within(c.Path, place) }) {
		lag = clockLag
	}
	return slices.ContainsFunc(in.holder.pauses, func(p pause) bool {
		return changed.After(p.start.Add(-lag)) && (p.end.IsZero() || changed.Before(p.end))
	})
}

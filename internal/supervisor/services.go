package supervisor

import (
	"fmt"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
)

// A service is something that the host does for a sandbox during its whole life. They close
// in the reverse order of their opening, which is also the order of their last notices.

func (in *Instance) onClose(closeService func(*Recorder)) {
	in.services = append(in.services, closeService)
}

func (in *Instance) closeServices(rec *Recorder) {
	for _, closeService := range slices.Backward(in.services) {
		closeService(rec)
	}
}

// beginReview starts the change set of a run under --review. It comes before the sandbox,
// which mounts the set's layers, and so it ends last, when nothing writes to those.
func (in *Instance) beginReview() error {
	p := in.plan.Load()
	if len(p.Reviewed) == 0 {
		return nil
	}
	review, err := changes.Begin(p)
	if err != nil {
		return fmt.Errorf("--review: %w", err)
	}
	in.review = review
	in.onClose(func(rec *Recorder) {
		id, summary, err := review.End()
		rec.Changes = id
		rec.Notice(review.Dropped()...)
		if err != nil {
			rec.Notice(notice.ChangesUnlisted(id, err))
		} else if id != "" {
			rec.Notice(notice.ChangesHeld(id, summary))
		}
	})
	return nil
}

// startServices starts those that need the sandbox.
func (in *Instance) startServices(r control.Request, inputs input.Input, rec *Recorder) error {
	in.journal.events.out = r.Events
	in.onClose(in.journal.events.close)
	in.makeRouter(inputs.Host.UserPolicyFile())
	if err := in.listen(); err != nil {
		return err
	}
	if err := in.serveRoutes(rec); err != nil {
		return err
	}
	in.onClose(in.recordLastStatus)
	if p := in.plan.Load(); len(p.Reviewed) == 0 {
		if err := p.State.MarkWritable(p.Watch.Roots...); err != nil {
			return err
		}
	}
	if in.name != "" {
		return in.startGuards(inputs)
	}
	in.single.inputs = inputs
	in.prepare = in.prepareSingle(r.Unconfined, inputs.Options.Environ)
	return nil
}

// recordLastStatus waits for the sandbox's tear-down, and records what that found.
func (in *Instance) recordLastStatus(rec *Recorder) {
	status := in.closeSandbox()
	if in.single.ran {
		rec.recordStatus(status)
	} else {
		rec.Notice(status.Notices...)
	}
}

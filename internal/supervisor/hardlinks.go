package supervisor

import (
	"context"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/hardlink"
)

// links keeps a sandbox's writes from reaching a package manager's store through hard links.
type links struct {
	packages hardlink.Packages
	// first is the separation that runs while the sandbox is built. It is nil until that begins.
	first func() (hardlink.Copied, error)
}

// beginSeparating starts the first separation, unless it has begun or nothing confines the command.
func (in *Instance) beginSeparating(ctx context.Context) {
	if in.links.first != nil || in.backend == plan.Unconfined {
		return
	}
	p := in.plan.Load()
	ctx, cancel := context.WithCancel(ctx)
	in.links.packages.Watch = in.name != ""
	first := sync.OnceValues(func() (hardlink.Copied, error) { return in.links.packages.Separate(ctx, p) })
	in.links.first = first
	go first() //nolint:errcheck // finishSeparating takes the result.
	in.onClose(func(*Recorder) {
		cancel()
		_, _ = first() // If the sandbox failed to open, no copy may be left half made.
		in.links.packages.Close()
	})
}

// finishSeparating waits for the first separation.
func (in *Instance) finishSeparating(rec *Recorder) error {
	if in.links.first == nil {
		return nil
	}
	copied, err := in.links.first()
	rec.Notice(copied.Notices()...)
	in.links.packages.Remember()
	return err
}

// separateAgain covers what the host has linked into a named sandbox's directories since its last command.
func (in *Instance) separateAgain(ctx context.Context, rec *Recorder) error {
	if in.name == "" || in.links.first == nil {
		return nil
	}
	copied, err := in.links.packages.Separate(ctx, in.plan.Load())
	rec.Notice(copied.Notices()...)
	if err != nil {
		return orInterruption(ctx, err)
	}
	in.links.packages.Remember()
	return nil
}

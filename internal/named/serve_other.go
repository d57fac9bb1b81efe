//go:build !linux

package named

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

// Serve refuses the request, since only Linux has named sandboxes.
func Serve(_ context.Context, _ control.Request, opener Opener) {
	opener.Refuse(control.ErrNeedsLinux)
}

// Reachable returns run, since only Linux lists its sandboxes.
func Reachable(run supervisor.Runner) supervisor.Runner { return run }

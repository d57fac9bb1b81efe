//go:build !linux

package named

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// Serve refuses the request, since only Linux has named sandboxes.
func Serve(_ context.Context, _ control.Request, opener Opener) {
	_ = opener.answer(nil, report.Failure(control.ErrNeedsLinux)) // There is no sandbox to end.
}

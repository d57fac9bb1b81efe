//go:build !linux

package named

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// Serve refuses the request, since only Linux has named sandboxes.
func Serve(_ context.Context, _ control.Request, opener Opener) {
	opener.Refuse(control.ErrNeedsLinux)
}

// Package remote has moved to control.
package remote

import "github.com/cordon-sandbox/cordon/internal/ipc/control"

// Info has moved.
type Info = control.SandboxInfo

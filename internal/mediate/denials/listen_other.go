//go:build !linux

package denials

import (
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Handlers needs Linux.
func Handlers(Sandbox, seccomp.Traps, Recorder) []notify.Handler { return nil }

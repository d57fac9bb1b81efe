//go:build cgo

package ui

import (
	"syscall"

	"github.com/cordon-sandbox/cordon/nsinit"
)

// IgnoredSignals lists those that were ignored when this process started. Only C code that
// runs before Go can tell.
func IgnoredSignals() []syscall.Signal { return nsinit.IgnoredSignals() }

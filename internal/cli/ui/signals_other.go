//go:build !linux || !cgo

package ui

import "syscall"

// IgnoredSignals returns none, since this build has no code that runs before Go changes them.
func IgnoredSignals() []syscall.Signal { return nil }

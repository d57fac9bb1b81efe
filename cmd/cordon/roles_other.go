//go:build !linux || !cgo

package main

import "syscall"

// playRole finds none: only libcontainer's builds start themselves again.
func playRole() (status int, played bool) { return 0, false }

func ignoredSignals() []syscall.Signal { return nil }

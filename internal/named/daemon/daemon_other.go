//go:build !linux

package daemon

import "errors"

var errNeedsLinux = errors.New("named sandboxes need Linux")

// Start needs Linux.
func Start() ([]byte, error) { return nil, errNeedsLinux }

// A Parent is the process that waits in Start.
type Parent struct{}

// FindParent returns nil, since no process is a daemon here.
func FindParent() *Parent { return nil }

// Detach needs Linux.
func (*Parent) Detach() error { return errNeedsLinux }

// Answer needs Linux.
func (*Parent) Answer([]byte) error { return errNeedsLinux }

//go:build !linux

package server

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// No connection carries files on this system, so no terminal can come with a message.

func isTerminal(*os.File) bool        { return false }
func restoreTerminal(control.Message) {}

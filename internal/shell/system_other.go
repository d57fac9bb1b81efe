//go:build !linux

package shell

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// IsConfined is false, since nothing here could confirm it.
func IsConfined() bool { return false }

// Exec fails, since cordon-shell needs Linux.
func Exec(_, _ []string) error { return control.ErrNeedsLinux }

func unnamedFile() (*os.File, error) { return nil, control.ErrNeedsLinux }

//go:build !linux

package notify

import (
	"errors"
	"os"
)

// Serve needs Linux.
func Serve(*os.File, []Handler) error { return errors.ErrUnsupported }

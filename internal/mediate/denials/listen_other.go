//go:build !linux

package denials

import (
	"errors"
	"os"
)

// Listen needs Linux.
func Listen(_ *os.File, _ Sandbox, recorder Recorder) {
	recorder.SetUnavailable(errors.New("that needs Linux"))
}

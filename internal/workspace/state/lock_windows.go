package state

import (
	"errors"
	"os"
)

// flock has only a shared lock to give: an open handle keeps a directory from being removed.
func flock(_ *os.File, mode LockMode) error {
	if mode == Shared {
		return nil
	}
	return errors.ErrUnsupported
}

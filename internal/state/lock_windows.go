package state

import (
	"errors"
	"os"
)

func flock(*os.File, LockMode) error { return errors.ErrUnsupported }

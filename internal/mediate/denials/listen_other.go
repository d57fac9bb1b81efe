//go:build !linux

package denials

import (
	"errors"
	"os"
)

// Listen needs Linux.
func (j *Journal) Listen(*os.File, Walls) { j.Blind(errors.New("that needs Linux")) }

//go:build !linux

package changes

import (
	"errors"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// ErrNeedsLinux is why nothing can be held back here.
var ErrNeedsLinux = errors.New("--review needs Linux")

// A Recording is a set that a run is writing to.
type Recording struct{}

// Begin needs Linux.
func Begin(*plan.Plan) (*Recording, error) { return nil, ErrNeedsLinux }

// End needs Linux.
func (*Recording) End() (id, summary string, err error) { return "", "", ErrNeedsLinux }

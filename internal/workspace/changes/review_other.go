//go:build !linux

package changes

import (
	"errors"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// ErrNeedsLinux is the error of every function on this system.
var ErrNeedsLinux = errors.New("--review needs Linux")

// A Review is a set that a run is writing to.
type Review struct{}

// Begin needs Linux.
func Begin(*plan.Plan) (*Review, error) { return nil, ErrNeedsLinux }

// End needs Linux.
func (*Review) End() (id, summary string, err error) { return "", "", ErrNeedsLinux }

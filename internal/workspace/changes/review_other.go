//go:build !linux

package changes

import (
	"errors"
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// ErrNeedsLinux is the error of every function on this system.
var ErrNeedsLinux = fmt.Errorf("%w: change sets need Linux", errors.ErrUnsupported)

// A Review is a set that a run is writing to.
type Review struct{}

// Begin needs Linux.
func Begin(*plan.Plan) (*Review, error) { return nil, ErrNeedsLinux }

// Adopt needs Linux.
func (*Review) Adopt(_, _ string, _ []string) error { return ErrNeedsLinux }

// End needs Linux.
func (*Review) End() (id, summary string, err error) { return "", "", ErrNeedsLinux }

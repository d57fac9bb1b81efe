//go:build !linux

package changes

import (
	"errors"
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// errNeedsLinux is the error of a review on this system.
var errNeedsLinux = fmt.Errorf("%w: a review needs Linux", errors.ErrUnsupported)

// A Review is a set that a run is writing to.
type Review struct{}

// Begin needs Linux.
func Begin(*plan.Plan) (*Review, error) { return nil, errNeedsLinux }

// Adopt needs Linux.
func (*Review) Adopt(_, _ string, _ []string) error { return errNeedsLinux }

// Dropped needs Linux.
func (*Review) Dropped() []report.Notice { return nil }

func (*Set) seal() error { return errNeedsLinux }

// End needs Linux.
func (*Review) End() (id, summary string, err error) { return "", "", errNeedsLinux }

//go:build !linux

package supervisor

import (
	"context"
	"errors"

	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

var errNeedsLinux = errors.New("named sandboxes need Linux")

// Host needs Linux.
func (s *Supervisor) Host(_ context.Context, _ Request, h Hosting) {
	_ = h.Ready(s.supervise(func() error { return errNeedsLinux }), nil) // there is no sandbox to end
}

// Enter needs Linux.
func (s *Supervisor) Enter(context.Context, string, Request) *report.Report {
	return s.supervise(func() error { return errNeedsLinux })
}

// Allow needs Linux.
func Allow(string, policy.Net) ([]string, error) { return nil, errNeedsLinux }

// Down needs Linux.
func Down(string) ([]string, error) { return nil, errNeedsLinux }

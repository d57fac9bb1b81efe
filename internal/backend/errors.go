package backend

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// ErrTooLittleMemory means that the limit on memory ended a sandbox before its command started.
var ErrTooLittleMemory = report.WithCode(report.CodeLimitReached,
	errors.New("the limit on memory is too low to start a command; raise --memory"))

// NeedsLinux is the error of a Linux backend that this build lacks.
func NeedsLinux(name plan.Backend) error {
	if runtime.GOOS == "linux" {
		return fmt.Errorf("this cordon was built without cgo, which the %s backend needs; "+
			"install gcc and run `make build`", name)
	}
	return fmt.Errorf("the %s backend needs Linux", name)
}

// NeedsSystem is the error of a backend on another system than its own.
func NeedsSystem(name plan.Backend, system string) error {
	return fmt.Errorf("the %s backend needs %s; here, --print-spec shows what it would be given", name, system)
}

// Unavailable is a host's refusal of what a backend is built on. No command has
// started, so another backend may be tried.
type Unavailable struct {
	// Refused names what the host refuses, and Remedy says what to change.
	Refused, Remedy string
	Err             error
}

func (u *Unavailable) Error() string {
	return fmt.Sprintf("this host refuses %s (%v); %s", u.Refused, u.Err, u.Remedy)
}

// Package choose picks the backend for a run: the first candidate that the host does not refuse.
package choose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/backend/mxc"
	"github.com/cordon-sandbox/cordon/internal/backend/native"
	"github.com/cordon-sandbox/cordon/internal/backend/nonamespace"
	"github.com/cordon-sandbox/cordon/internal/backend/seatbelt"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// OptOutVariable lets a command run unconfined on a host with no backend, if it is 1.
const OptOutVariable = "CORDON_UNSAFE_ALLOW_NO_SANDBOX"

// OptOutAdvice says when to set OptOutVariable.
const OptOutAdvice = "Inside a container that is already locked down, " + OptOutVariable +
	"=1 runs commands unconfined"

// Candidates are backends, in the order in which they are tried.
type Candidates []backend.Backend

// Automatic returns the backends of this system, best first.
func Automatic() Candidates {
	switch runtime.GOOS {
	case "darwin":
		return Candidates{seatbelt.Backend{}}
	case "windows":
		return Candidates{mxc.Backend{}}
	default:
		return Candidates{container.Backend{}, nonamespace.Backend{}}
	}
}

// ByName returns the one backend that a policy names, or else the automatic ones.
func ByName(name plan.Backend) Candidates {
	for _, b := range (Candidates{container.Backend{}, nonamespace.Backend{}, seatbelt.Backend{}, mxc.Backend{}}) {
		if b.Name() == name {
			return Candidates{b}
		}
	}
	return Automatic()
}

// WithOutline returns c with a preview of the Plan for each backend that can use one.
func (c Candidates) WithOutline(outline *plan.Plan) Candidates {
	if i := slices.Index(c, backend.Backend(container.Backend{})); i >= 0 {
		c = slices.Clone(c)
		c[i] = container.Backend{Outline: outline}
	}
	return c
}

// Unconfined returns the backend that restricts nothing.
func Unconfined() Candidates {
	if runtime.GOOS == "linux" {
		return Candidates{nonamespace.Backend{Unconfined: true}}
	}
	return Candidates{native.Unconfined{}}
}

// Refusals holds the host's refusal of each backend that was tried.
type Refusals []*backend.Unavailable

func (refusals Refusals) Error() string {
	if len(refusals) == 1 {
		return refusals[0].Error()
	}
	var reasons []string
	for _, r := range refusals {
		reasons = append(reasons, fmt.Sprintf("%s (%v): %s", r.Refused, r.Err, r.Remedy))
	}
	return fmt.Sprintf("nothing can be confined here. This host refuses %s. %s",
		strings.Join(reasons, ". It also refuses "), OptOutAdvice)
}

// A Choice is a sandbox, and how its backend came to be chosen.
type Choice struct {
	Sandbox backend.Sandbox
	Backend backend.Backend
	// Refusals says why each better backend was passed over.
	Refusals Refusals
}

// A Resolver returns the Plan for a backend that is being tried.
type Resolver func(plan.Backend) (*plan.Plan, error)

// Open builds the sandbox in the first backend that the host does not refuse. If the host
// has no backend at all, and the user has opted out, it builds one that restricts nothing.
func (c Candidates) Open(ctx context.Context, resolve Resolver) (Choice, error) {
	choice, err := c.openFirst(ctx, resolve)
	hasNone := len(choice.Refusals) == len(Automatic())
	if hasNone && os.Getenv(OptOutVariable) == "1" {
		return Unconfined().openFirst(ctx, resolve)
	}
	return choice, err
}

func (c Candidates) openFirst(ctx context.Context, resolve Resolver) (Choice, error) {
	var refusals Refusals
	for _, b := range c {
		sandbox, err := b.Open(ctx, func() (*plan.Plan, error) { return resolve(b.Name()) })
		refusal, refused := errors.AsType[*backend.Unavailable](err)
		if !refused {
			return Choice{Sandbox: sandbox, Backend: b, Refusals: refusals}, err
		}
		logrus.WithError(err).Debugf("the %s backend is unavailable", b.Name())
		refusals = append(refusals, refusal)
	}
	return Choice{Refusals: refusals}, report.WithCode(report.CodeNoBackend, refusals)
}

// Predict returns the backend that a run of p would take, which it finds by building an
// empty sandbox. If none works, it returns the first candidate together with the error.
func (c Candidates) Predict(ctx context.Context, p *plan.Plan) (backend.Backend, error) {
	if len(c) == 1 {
		return c[0], nil
	}
	choice, err := c.openFirst(ctx, func(plan.Backend) (*plan.Plan, error) { return p.Minimal(), nil })
	if err != nil {
		return c[0], err
	}
	choice.Sandbox.Close()
	return choice.Backend, nil
}

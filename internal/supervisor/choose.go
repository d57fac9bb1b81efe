package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/backend/mxc"
	"github.com/cordon-sandbox/cordon/internal/backend/native"
	"github.com/cordon-sandbox/cordon/internal/backend/nonamespace"
	"github.com/cordon-sandbox/cordon/internal/backend/seatbelt"
	"github.com/cordon-sandbox/cordon/internal/inspect/doctor"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/policy"
)

// optOutVariable lets a command run unconfined on a host with no backend, if it is 1.
const optOutVariable = "CORDON_UNSAFE_ALLOW_NO_SANDBOX"

// OptOutAdvice says when to set it.
const OptOutAdvice = "Inside a container that is already locked down, " + optOutVariable + "=1 runs commands unconfined"

// backends has, for each name that a Policy accepts, those to try in turn.
var backends = map[policy.Backend][]backend.Backend{
	policy.BackendAuto:      automatic[plan.System(runtime.GOOS)],
	policy.BackendContainer: {container.Backend{}},
	policy.BackendLandlock:  {nonamespace.Backend{}},
	policy.BackendSeatbelt:  {seatbelt.Backend{}},
	policy.BackendMXC:       {mxc.Backend{}},
}

var automatic = map[plan.System][]backend.Backend{
	plan.Linux:   {container.Backend{}, nonamespace.Backend{}},
	plan.MacOS:   {seatbelt.Backend{}},
	plan.Windows: {mxc.Backend{}},
}

// unconfined runs commands with no walls.
func unconfined() []backend.Backend {
	if runtime.GOOS == "linux" {
		return []backend.Backend{nonamespace.Backend{Unconfined: true}}
	}
	return []backend.Backend{native.Unconfined{}}
}

// noBackend holds the host's refusal of each backend that was tried.
type noBackend []*backend.Unavailable

func (refusals noBackend) Error() string {
	if len(refusals) == 1 {
		return refusals[0].Error()
	}
	var ways []string
	for _, r := range refusals {
		ways = append(ways, fmt.Sprintf("%s (%v): %s", r.Refused, r.Err, r.Remedy))
	}
	return fmt.Sprintf("nothing can be confined here. This host refuses %s. %s", strings.Join(ways, ". It also refuses "), OptOutAdvice)
}

// A resolver returns the Plan for a backend, which is tried after those refused.
type resolver func(b backend.Backend, refused noBackend) (*plan.Plan, error)

// upFirst builds the sandbox in the first backend that the host does not refuse.
func upFirst(ctx context.Context, candidates []backend.Backend, resolve resolver) (backend.Sandbox, error) {
	var refusals noBackend
	for _, b := range candidates {
		box, err := b.Up(ctx, func() (*plan.Plan, error) { return resolve(b, refusals) })
		refusal, refused := errors.AsType[*backend.Unavailable](err)
		if !refused {
			return box, err
		}
		logrus.WithError(err).Debugf("the %s backend is unavailable", b.Name())
		refusals = append(refusals, refusal)
	}
	return nil, refusals
}

// up is upFirst, and takes the opt-out if the host has no backend at all.
func (j job) up(ctx context.Context, resolve resolver) (backend.Sandbox, error) {
	box, err := upFirst(ctx, j.backends, resolve)
	if refusals, _ := errors.AsType[noBackend](err); len(refusals) == len(backends[policy.BackendAuto]) && os.Getenv(optOutVariable) == "1" {
		return upFirst(ctx, unconfined(), resolve)
	}
	return box, err
}

// likely returns the backend that a run of p would take, which it finds by
// building an empty sandbox. If there is none, it returns the first, and says so.
func (j job) likely(ctx context.Context, p *plan.Plan) (taken backend.Backend, err error) {
	if len(j.backends) == 1 || runtime.GOOS != "linux" {
		return j.backends[0], nil
	}
	box, err := upFirst(ctx, j.backends, func(b backend.Backend, _ noBackend) (*plan.Plan, error) {
		taken = b
		return p.Skeleton(), nil
	})
	if err != nil {
		return j.backends[0], err
	}
	box.Close()
	return taken, nil
}

// Doctor tries the backends that auto would.
func Doctor(ctx context.Context) *doctor.Findings {
	return doctor.Examine(ctx, backends[policy.BackendAuto])
}

package supervisor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/report"
)

// A site is a sandbox that is up.
type site struct {
	box backend.Sandbox
	// plan and router are nil for a sandbox that was made from a spec.
	plan    *plan.Plan
	router  *router
	lookout *lookout
	// held is nil but under review.
	held *changes.Review
	gaps []backend.Gap
	// refused says why this backend is not the first choice.
	refused noBackend
	// approved says that a person chose to do without walls.
	approved bool
}

// build returns no sandbox and no error if a signal ended the run first.
func (s *Supervisor) build(ctx context.Context, j job) (at site, err error) {
	resolve := sync.OnceValues(func() (*plan.Plan, error) { return s.resolve(j) })
	at.box, err = s.up(ctx, func(ctx context.Context) (backend.Sandbox, error) {
		return j.up(ctx, func(b backend.Backend, refused noBackend) (_ *plan.Plan, err error) {
			at.refused = refused
			if at.plan, err = resolve(); err == nil {
				s.report.Backend = string(b.Name())
				at.gaps, err = backend.Check(b.Name(), at.plan)
			}
			if err == nil && len(at.plan.Reviewed) > 0 && at.held == nil {
				at.held, err = changes.Begin(at.plan)
			}
			return at.plan, err
		})
	})
	if at.box == nil {
		seal(at.held, s.report)
		return site{}, err
	}
	at.lookout = newLookout(at.box, at.plan, plan.Backend(s.report.Backend), j.options.Named)
	at.router = newRouter(at.box.Built().Loopback)
	routes := at.plan.Routes
	if at.box.Built().SharesLoopback {
		routes.Forward, routes.Publish = nil, nil
	}
	if err := at.router.open(routes); err != nil {
		at.box.Close()
		seal(at.held, s.report)
		return site{}, err
	}
	return at, nil
}

// up returns no sandbox and no error if a signal ended the run first.
func (s *Supervisor) up(ctx context.Context, build func(context.Context) (backend.Sandbox, error)) (backend.Sandbox, error) {
	setup, stopWatching := s.cancelOnSignal(ctx)
	box, err := build(setup)
	signal := stopWatching()
	if signal == 0 {
		return box, err
	}
	if err == nil {
		box.Close()
	}
	s.report.EndBySignal(int(signal))
	return nil, nil
}

func (s *Supervisor) resolve(j job) (*plan.Plan, error) {
	p, err := plan.Resolve(j.policy, j.host, j.options)
	if err != nil {
		return nil, err
	}
	logrus.WithFields(logrus.Fields{"workspace": p.Workspace, "scrubbed": p.Scrubbed}).Debug("step: resolved the plan")
	s.notice(report.Texts(p.Notices)...)
	if p.AgentDir != "" {
		if err := os.MkdirAll(p.AgentDir, 0o700); err != nil {
			return nil, fmt.Errorf("--agent: %w; XDG_STATE_HOME moves it", err)
		}
	}
	return p, nil
}

// environ returns the environment of the command that p is the Plan of.
func (at site) environ(p *plan.Plan) []string {
	built := at.box.Built()
	if built.Loopback == nil {
		return built.Environ(p)
	}
	return p.Override(built.Environ(p), p.Routes.ProxyEnv...)
}

const unconfinedWarning = "WARNING: the command runs with no sandbox, since this host has none and " + optOutVariable + " is set"

// announce tells of what the sandbox lacks.
func (s *Supervisor) announce(r site) {
	var workspace string
	if r.plan != nil {
		workspace = r.plan.Workspace
	}
	built := r.box.Built()
	gaps := slices.Concat(r.gaps, built.Gaps)
	s.report.LandlockABI, s.report.Unenforced = int(built.LandlockABI), backend.Lines(gaps)
	switch name := plan.Backend(s.report.Backend); {
	case r.approved:
	case name == plan.Unconfined:
		s.report.Notices = append(s.report.Notices, unconfinedWarning)
		s.Warn(unconfinedWarning)
	case len(r.refused) > 0:
		s.report.Unenforced = append(s.report.Unenforced, r.refused.Error())
		refuser := "this host"
		if isInside() {
			refuser = "the enclosing sandbox"
		}
		s.notice(refuser + " refuses " + r.refused[0].Refused + ", so " + backend.Summary(name, workspace, gaps))
	case len(gaps) > 0:
		s.notice(backend.Summary(name, workspace, gaps))
	}
	s.notice(built.Notices...)
}

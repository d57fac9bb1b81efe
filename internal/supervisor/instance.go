// Package supervisor is the code of a sandbox's process on the host. An Instance is one sandbox
// with everything that serves it, and has the same life for every caller: Open, Run, Close.
// A single run makes each call once. A named sandbox stays open for any number of Runs.
package supervisor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/choose"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/network/ask"
	"github.com/cordon-sandbox/cordon/internal/network/router"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
)

// An Instance is an open sandbox, together with the services that it owns on the host.
type Instance struct {
	// name is empty for a sandbox that runs one command.
	name    string
	sandbox backend.Sandbox
	backend plan.Backend
	// unenforced lists what the sandbox has lacked from the start.
	unenforced []string
	// plan is the Plan in force. It is nil for a sandbox that was made from a spec alone.
	plan atomic.Pointer[plan.Plan]
	// prepare turns a request into a command for this kind of sandbox.
	prepare prepareFunc

	journal journal
	// restore is nil if no restore point is kept.
	restore *restorePoints
	// review is nil unless the writes are held back.
	review *changes.Review
	// router is nil if the backend offers no loopback.
	router *router.Router
	// broker is nil unless a person is asked about hosts.
	broker *ask.Broker
	// vault has the secrets. It is nil for a sandbox that was made from a spec alone.
	vault *plan.Vault
	// guards is nil unless the sandbox is named.
	guards  *guards
	links   links
	newDirs newDirs
	pnpm    pnpmStore
	// layer has the commands' writes to guarded files. It is nil unless the Plan is Mediated.
	layer *layer.Layer
	// services holds the function that closes each service, in the order of their opening.
	services []func(*Recorder)

	// closeSandbox may be called any number of times, and returns once no process is left.
	closeSandbox func() backend.Status
	// single is the state of a sandbox that runs one command.
	single struct {
		denials *denialLog
		// inputs are those of its Plan, with what has been allowed since. mu protects them.
		mu     sync.Mutex
		inputs input.Input
		// ran says that the command started, and that none of its processes is left.
		ran bool
	}
	// running is held for reading by each Run, and protects the field closed.
	running sync.RWMutex
	closed  bool
}

// RunOnce is the Runner that gives each command a fresh sandbox.
func RunOnce(ctx context.Context, c Command, rec *Recorder) error {
	in, err := Open(ctx, c.Request, rec)
	if err != nil {
		return err
	}
	if c.Opened != nil {
		in.journal.runName = c.Opened(in)
	}
	return in.runAndClose(ctx, c, rec)
}

func (in *Instance) runAndClose(ctx context.Context, c Command, rec *Recorder) error {
	err := in.Run(ctx, c, rec)
	ending := in.Close(rec)
	if err != nil && ending.OOMKill {
		return backend.ErrTooLittleMemory
	}
	return err
}

// Open builds the sandbox that r describes, and starts its services. ctx bounds only that. If r
// has a Name, the Instance takes any number of commands. Otherwise it takes r's own command alone.
func Open(ctx context.Context, r control.Request, rec *Recorder) (*Instance, error) {
	inputs, err := input.New(r)
	if err != nil {
		return nil, err
	}
	candidates := choose.ByName(inputs.Policy.Backend).WithOutline(plan.Outline(inputs.Policy, inputs.Host))
	if r.Unconfined {
		candidates = choose.Unconfined()
	}
	return open(ctx, r, inputs, candidates, rec)
}

func open(
	ctx context.Context, r control.Request, inputs input.Input, candidates choose.Candidates, rec *Recorder,
) (*Instance, error) {
	inputs.Options.Vault = &plan.Vault{RunsCommands: true}
	in := &Instance{name: r.Name, vault: inputs.Options.Vault}
	in.journal.sandboxName, in.journal.plan = r.Name, &in.plan
	in.onClose(in.newDirs.removeUnused)
	choice, gaps, err := in.openSandbox(ctx, r.Args, inputs, candidates, rec)
	if err != nil {
		in.closeServices(rec)
		return nil, orInterruption(ctx, err)
	}
	in.setSandbox(choice.Sandbox)
	p := in.plan.Load()
	in.keepHomes(p.State, p.Workspace)
	if p.SearchMemo != nil && p.State != "" {
		// If it is lost or torn, the next start is only slower.
		_ = os.WriteFile(p.State.Store(p.Workspace).SearchMemo(), p.SearchMemo, 0o600)
	}
	if err := in.finishSeparating(rec); err != nil {
		in.Close(rec)
		return nil, orInterruption(ctx, err)
	}
	if err := in.startServices(r, inputs, rec); err != nil {
		in.Close(rec)
		return nil, orInterruption(ctx, err)
	}
	in.awaitRestorePoint(rec)
	in.recordGaps(gaps, choice.Refusals, r.Unconfined, rec)
	return in, nil
}

// openSandbox resolves the Plan while the backend starts its processes. It returns what that
// backend cannot enforce of the Plan.
func (in *Instance) openSandbox(
	ctx context.Context, command []string, inputs input.Input, candidates choose.Candidates, rec *Recorder,
) (choice choose.Choice, gaps []backend.Gap, err error) {
	// Several backends may be tried, and these steps are not to be repeated.
	resolve := sync.OnceValues(func() (*plan.Plan, error) { return in.resolvePlan(inputs, rec) })
	beginReview := sync.OnceValue(in.beginReview)
	beginRestorePoint := sync.OnceFunc(func() {
		p := in.plan.Load()
		in.beginRestorePoint(ctx, p, in.hideSecrets(p.Command(command)), rec)
	})

	choice, err = candidates.Open(ctx, func(name plan.Backend) (*plan.Plan, error) {
		p, err := resolve()
		if err != nil {
			return nil, err
		}
		in.plan.Store(p)
		in.backend = name
		rec.Backend = string(name)
		if gaps, err = backend.Check(name, p); err != nil {
			return nil, err
		}
		beginRestorePoint()
		in.beginSeparating(ctx)
		return p, beginReview()
	})
	return choice, gaps, err
}

func (in *Instance) resolvePlan(inputs input.Input, rec *Recorder) (*plan.Plan, error) {
	p, err := in.newDirs.resolve(inputs.Resolve)
	// What a killed run has left must not get a guard, as if it were the user's.
	if err == nil && holdKilledRuns(p, rec) {
		p, err = inputs.Resolve()
	}
	if err != nil {
		return nil, err
	}
	logrus.WithFields(logrus.Fields{"workspace": p.Workspace, "scrubbed": p.Scrubbed}).Debug("step: resolved the plan")
	rec.Notice(p.Notices...)
	if err := prepareAgent(p.Agent, inputs.Options.Vault); err != nil {
		return nil, fmt.Errorf("agent %s: prepare its folder: %w", p.Agent.Name, err)
	}
	return p, nil
}

func (in *Instance) setSandbox(sandbox backend.Sandbox) {
	logrus.Debug("step: the sandbox is up")
	in.sandbox = sandbox
	in.closeSandbox = sync.OnceValue(sandbox.Close)
}

// recordGaps records what the sandbox lacks, and tells the user unless a person chose to have none.
func (in *Instance) recordGaps(gaps []backend.Gap, refusals choose.Refusals, userChoseUnconfined bool, rec *Recorder) {
	info := in.sandbox.Info()
	gaps = slices.Concat(gaps, info.Gaps)
	in.unenforced = backend.Lines(gaps)
	gaps = backend.Announced(in.backend, gaps)
	if len(refusals) > 0 && !userChoseUnconfined && in.backend != plan.Unconfined {
		in.unenforced = append(in.unenforced, refusals.Error())
	}
	switch {
	case userChoseUnconfined:
	case in.backend == plan.Unconfined:
		rec.Notice(notice.Unconfined(choose.OptOutVariable))
	case len(gaps) == 0:
	case len(refusals) > 0:
		rec.Notice(notice.FellBack(refusals[0].Refused, InSandbox(), backend.Summary(in.backend, in.Workspace(), gaps)))
	default:
		rec.Notice(notice.Unenforced(backend.Summary(in.backend, in.Workspace(), gaps)))
	}
	rec.Notice(info.Notices...)
	in.describe(rec)
}

// describe fills in the fields of a report that are about the sandbox.
func (in *Instance) describe(rec *Recorder) {
	rec.Backend = string(in.backend)
	rec.LandlockABI = int(in.sandbox.Info().LandlockABI)
	rec.Unenforced = slices.Clone(in.unenforced)
}

// Workspace returns the real path of the writable directory, or "" for a sandbox made from a spec.
func (in *Instance) Workspace() string {
	if p := in.plan.Load(); p != nil {
		return p.Workspace
	}
	return ""
}

// InSandbox reports whether this process runs inside another cordon's sandbox.
func InSandbox() bool { return os.Getenv(env.SandboxVariable) != "" }

// An Ending is what only the end of a sandbox reveals.
type Ending struct {
	// Err says why the sandbox had ended by itself, if it knows.
	Err error
	// OOMKill says that the limit on memory killed a process which no earlier command was told of.
	OOMKill bool
}

// Close ends every process, waits for each Run to return, and closes the services in reverse
// order. A named sandbox's processes first get SIGTERM and a grace period. Close is called once.
func (in *Instance) Close(rec *Recorder) Ending {
	defer role.KeepRunning()()
	if in.guards != nil {
		in.terminateAll()
	}
	if in.single.ran {
		// No process can change a file any more, so the last scan can overlap with the tear-down.
		go in.closeSandbox()
	} else {
		in.closeSandbox()
	}
	var knownKills uint64
	if in.guards != nil {
		knownKills = in.guards.knownKills()
	}
	in.running.Lock()
	in.closed = true
	in.running.Unlock()

	in.closeServices(rec)
	logrus.Debug("step: the sandbox is gone")
	status := in.closeSandbox()
	return Ending{Err: status.Err, OOMKill: status.OOMKills > knownKills}
}

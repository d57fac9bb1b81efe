// Package fake is a backend for tests. It starts no process: a test says what each command does,
// and reads back what the sandbox was asked.
package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A Backend opens its one Sandbox, unless Refusal is set.
type Backend struct {
	Sandbox *Sandbox
	Refusal *backend.Unavailable
}

// Name is that of the container backend, so that every rule counts as enforceable.
func (Backend) Name() plan.Backend { return plan.Container }

// Describe implements backend.Backend.
func (Backend) Describe(*plan.Plan, []string) ([]byte, error) { return nil, errors.ErrUnsupported }

// Open implements backend.Backend.
func (b Backend) Open(_ context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if _, err := resolve(); err != nil {
		return nil, err
	}
	if b.Refusal != nil {
		return nil, b.Refusal
	}
	return b.Sandbox, nil
}

// A Sandbox implements backend.Sandbox and backend.Shareable.
type Sandbox struct {
	// StartErr is the result of each Start, and Last that of Close.
	StartErr error
	Last     backend.Status
	// Started yields each command as it starts.
	Started chan *Process

	done chan struct{}
	die  func()

	mu    sync.Mutex
	calls []string
}

// NewSandbox returns one in which commands start.
func NewSandbox() *Sandbox {
	s := &Sandbox{Started: make(chan *Process, 16), done: make(chan struct{})}
	s.die = sync.OnceFunc(func() { close(s.done) })
	return s
}

// Calls returns what has been asked of the sandbox and its processes, in order.
func (s *Sandbox) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Sandbox) record(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, fmt.Sprintf(format, args...))
}

// Info implements backend.Sandbox.
func (*Sandbox) Info() backend.Info { return backend.Info{} }

// Environ implements backend.Sandbox.
func (*Sandbox) Environ(p *plan.Plan) []string { return p.Environ(plan.Container) }

// Start implements backend.Sandbox.
func (s *Sandbox) Start(c backend.Command) (backend.Process, error) {
	s.record("start %s", c.Args[0])
	if s.StartErr != nil {
		return nil, s.StartErr
	}
	p := &Process{Command: c, sandbox: s, events: make(chan backend.Event, 4)}
	p.Vanish = sync.OnceFunc(func() { close(p.events) })
	s.Started <- p
	return p, nil
}

// Close implements backend.Sandbox.
func (s *Sandbox) Close() backend.Status {
	s.record("close")
	s.die()
	return s.Last
}

// Tighten implements backend.Shareable.
func (s *Sandbox) Tighten(_ *plan.Plan, t plan.Tightening) (backend.Status, error) {
	for _, rule := range t.Add {
		s.record("restrict %s", rule.Path)
	}
	return backend.Status{}, nil
}

// SignalAll implements backend.Shareable. Every process ends at once.
func (s *Sandbox) SignalAll(signal syscall.Signal) <-chan backend.Event {
	s.record("signal %d to all", signal)
	drained := make(chan backend.Event, 1)
	drained <- backend.Event{Kind: backend.Drained}
	return drained
}

// Status implements backend.Shareable.
func (*Sandbox) Status() (backend.Status, error) { return backend.Status{}, nil }

// Empty implements backend.Shareable.
func (*Sandbox) Empty() bool { return true }

// ReleaseMemory implements backend.Shareable.
func (*Sandbox) ReleaseMemory() {}

// Done implements backend.Shareable.
func (s *Sandbox) Done() <-chan struct{} { return s.done }

// A Process runs until the test ends it, or until its tree gets SIGKILL.
type Process struct {
	Command backend.Command
	// Vanish closes Events, as the death of the sandbox does.
	Vanish func()

	sandbox *Sandbox
	events  chan backend.Event
}

// Post has something happen to the process.
func (p *Process) Post(kind backend.EventKind, code int) {
	p.events <- backend.Event{Kind: kind, Code: code}
}

// Events implements backend.Process.
func (p *Process) Events() <-chan backend.Event { return p.events }

var scopeNames = map[backend.Scope]string{
	backend.ScopeCommand: "command",
	backend.ScopeGroup:   "group",
	backend.ScopeTree:    "tree",
}

// Signal implements backend.Process.
func (p *Process) Signal(signal syscall.Signal, scope backend.Scope) {
	p.sandbox.record("signal %d to %s", signal, scopeNames[scope])
	if signal == syscall.SIGKILL && scope == backend.ScopeTree {
		p.Vanish()
	}
}

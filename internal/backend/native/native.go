// Package native is what the macOS and Windows backends share: one command, which a
// system's launcher starts, in a process tree that ends with it.
package native

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Launcher returns what starts c inside the walls. program is the path of c.Args[0].
type Launcher func(c backend.Command, program string) (*exec.Cmd, error)

// A Sandbox implements backend.Sandbox, for one command.
type Sandbox struct {
	launch  Launcher
	limits  plan.Limits
	built   backend.Built
	process *process
	lost    chan struct{}
	// owned are the directories that end with the sandbox.
	owned     []string
	storeLock *os.File
}

// New makes the private directory, and returns a sandbox whose command launch starts.
func New(name plan.Backend, p *plan.Plan, scratch backend.Scratch, launch Launcher) (_ *Sandbox, err error) {
	caches := backend.DefaultCaches(p)
	s := &Sandbox{launch: launch, limits: p.Limits, lost: make(chan struct{}), built: backend.Built{
		Environ: func(p *plan.Plan) []string { return scratch.Lead(p, p.Environ(name, caches...)) },
		Gaps:    backend.SkippedCaches(p, caches), Loopback: hostLoopback{}, SharesLoopback: true, Unguarded: nothing,
	}}
	if s.storeLock, err = backend.UseStore(p); err == nil {
		err = s.Mkdir(string(scratch))
	}
	if err == nil {
		err = scratch.Furnish(p)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func nothing(*plan.Plan) []string { return nil }

// Mkdir makes a directory that Close removes.
func (s *Sandbox) Mkdir(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("make a private folder: %w", err)
	}
	s.owned = append(s.owned, dir)
	return nil
}

var errOneCommand = errors.New("a sandbox for several commands needs Linux")

// Start implements backend.Sandbox.
func (s *Sandbox) Start(c backend.Command) (backend.Process, error) {
	if s.process != nil {
		return nil, errOneCommand
	}
	program, err := findProgram(c)
	if err != nil {
		return nil, err
	}
	cmd, err := s.launch(c, program)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Streams[0], c.Streams[1], c.Streams[2]
	started, err := start(cmd, s.limits)
	if err != nil {
		return nil, err
	}
	s.process = started
	return started, nil
}

// Close implements backend.Sandbox.
func (s *Sandbox) Close() (ending backend.Ending) {
	if s.process != nil {
		s.process.end()
	}
	for _, dir := range s.owned {
		if err := state.RemoveAll(dir); err != nil {
			ending.Notices = append(ending.Notices, fmt.Sprintf("a private folder is left: %v", err))
		}
	}
	if s.storeLock != nil {
		s.storeLock.Close()
	}
	close(s.lost)
	return ending
}

// Built implements backend.Sandbox.
func (s *Sandbox) Built() backend.Built { return s.built }

// Guard refuses: walls are fixed when their one command starts.
func (*Sandbox) Guard(*plan.Plan, plan.Tightening) (backend.Checked, error) {
	return backend.Checked{}, errOneCommand
}

// SignalAll implements backend.Sandbox.
func (s *Sandbox) SignalAll(signal syscall.Signal) <-chan backend.Event {
	drained := make(chan backend.Event, 1)
	go func() {
		if s.process != nil {
			s.process.tree.signal(signal)
			<-s.process.drained
		}
		drained <- backend.Event{Kind: backend.Drained}
	}()
	return drained
}

// OnListener says that nothing can be watched.
func (*Sandbox) OnListener(take func(*os.File, error)) { take(nil, errors.New("that needs Linux")) }

// Rest has no memory to give back.
func (*Sandbox) Rest() {}

// Empty implements backend.Sandbox.
func (s *Sandbox) Empty() bool { return s.process == nil || s.process.tree.isEmpty() }

// Lost implements backend.Sandbox.
func (s *Sandbox) Lost() <-chan struct{} { return s.lost }

// RestoreOnDeath has nothing to restore: cordon sets no modes here.
func (*Sandbox) RestoreOnDeath(*os.File, []byte) {}

type hostLoopback struct{}

func (hostLoopback) Listen(at netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", at.String())
}

func (hostLoopback) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// Unconfined is the backend with no walls, where the Linux one is not at hand.
type Unconfined struct{}

// Name implements backend.Backend.
func (Unconfined) Name() plan.Backend { return plan.Unconfined }

// Describe implements backend.Backend.
func (Unconfined) Describe(*plan.Plan, []string) ([]byte, error) {
	return nil, errors.New("there are no walls to describe")
}

// Up implements backend.Backend.
func (Unconfined) Up(_ context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if _, err := resolve(); err != nil {
		return nil, err
	}
	built := backend.Built{Environ: func(p *plan.Plan) []string { return slices.Clone(p.Env) }, Unguarded: nothing}
	return &Sandbox{built: built, lost: make(chan struct{}), launch: func(c backend.Command, program string) (*exec.Cmd, error) {
		return &exec.Cmd{Path: program, Args: c.Args, Env: append([]string{}, c.Env...)}, nil
	}}, nil
}

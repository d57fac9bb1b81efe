// Package native is what the macOS and Windows backends share: one command, which a
// system's launcher starts, in a process tree that ends with it.
package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Launcher returns what starts c inside the sandbox. program is the path of c.Args[0].
type Launcher func(c backend.Command, program string) (*exec.Cmd, error)

// A Sandbox implements backend.Sandbox and backend.Networked, for one command.
type Sandbox struct {
	runner
	name    plan.Backend
	scratch backend.Scratch
	home    *backend.MovedHome
	// caches are the default caches, which variables move since nothing can be overlaid.
	caches []string
	info   backend.Info
	// owned are the directories that end with the sandbox.
	owned        []string
	releaseStore func()
}

// A runner starts one command, and ends its process tree.
type runner struct {
	launch  Launcher
	limits  plan.Limits
	process *process
}

// New makes the private directory, and returns a sandbox whose command launch starts.
func New(name plan.Backend, p *plan.Plan, scratch backend.Scratch, launch Launcher) (_ *Sandbox, err error) {
	s := &Sandbox{runner: runner{launch: launch, limits: p.Limits}, name: name, scratch: scratch}
	s.caches = backend.DefaultCaches(p)
	s.info.Gaps = backend.SkippedCaches(p, s.caches, p.Home)
	if s.releaseStore, err = backend.UseStore(p); err != nil {
		return nil, err
	}
	if err := s.Mkdir(string(scratch)); err != nil {
		s.Close()
		return nil, err
	}
	if err := scratch.WriteCopies(p); err != nil {
		s.Close()
		return nil, err
	}
	s.home = backend.NewMovedHome(p)
	if s.info.Homes, err = s.home.Open(); err != nil {
		s.Close()
		return nil, err
	}
	if err := s.home.LinkCargoConfig(p, s.Environ, scratch); err != nil {
		s.Close()
		home.Release(s.info.Homes)
		return nil, err
	}
	return s, nil
}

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
func (s *runner) Start(c backend.Command) (backend.Process, error) {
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
	cmd.Dir = c.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Streams[0], c.Streams[1], c.Streams[2]
	started, err := start(cmd, s.limits)
	if err != nil {
		return nil, err
	}
	s.process = started
	return started, nil
}

func (s *runner) end() {
	if s.process != nil {
		s.process.end()
	}
}

// Info implements backend.Sandbox.
func (s *Sandbox) Info() backend.Info { return s.info }

// Environ implements backend.Sandbox.
func (s *Sandbox) Environ(p *plan.Plan) []string {
	return s.home.Environ(p, s.scratch.Environ(p, p.Environ(s.name, s.caches...)))
}

// Loopback implements backend.Networked.
func (*Sandbox) Loopback() backend.Loopback { return backend.HostLoopback{} }

// Close implements backend.Sandbox.
func (s *Sandbox) Close() (status backend.Status) {
	s.end()
	for _, dir := range s.owned {
		if err := state.RemoveAll(dir); err != nil {
			err = fmt.Errorf("a private folder is left: %w", err)
			status.Notices = append(status.Notices, notice.CleanupFailed(err))
		}
	}
	s.releaseStore()
	return status
}

// Unconfined is the backend with no restrictions, for a build that lacks the Linux one.
type Unconfined struct{}

// Name implements backend.Backend.
func (Unconfined) Name() plan.Backend { return plan.Unconfined }

// Describe implements backend.Backend.
func (Unconfined) Describe(*plan.Plan, []string) ([]byte, error) {
	return nil, errors.New("there are no walls to describe")
}

// Open implements backend.Backend.
func (Unconfined) Open(_ context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if _, err := resolve(); err != nil {
		return nil, err
	}
	launch := func(c backend.Command, program string) (*exec.Cmd, error) {
		return &exec.Cmd{Path: program, Args: c.Args, Env: append([]string{}, c.Env...)}, nil
	}
	return &unconfinedSandbox{runner: runner{launch: launch}}, nil
}

type unconfinedSandbox struct{ runner }

func (*unconfinedSandbox) Info() backend.Info { return backend.Info{} }

func (*unconfinedSandbox) Environ(p *plan.Plan) []string { return slices.Clone(p.Env) }

func (s *unconfinedSandbox) Close() backend.Status {
	s.end()
	return backend.Status{}
}

package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// ErrEnded is matched by the error of a request to a Sandbox that is no more.
var ErrEnded = control.ErrEnded

// Options describe a sandbox that stays up. The zero value is the default sandbox
// in the caller's directory, which ends with the calling program.
type Options struct {
	// Name is the one that `cordon in` and Attach know it by. Empty means a random one.
	Name string
	// Policy is fixed, but for what Allow adds. Its timeout applies to each command.
	Policy policy.Policy
	// PolicyFiles and Denials are as in Cmd.
	PolicyFiles []string
	Denials     bool
	// Dir is the directory that the workspace is found from, and that commands start in
	// unless they say otherwise. Empty means the caller's.
	Dir string
	// IdleTimeout ends it once no command has run for so long. Zero means never.
	IdleTimeout time.Duration
	// Detach lets it outlive the calling program.
	Detach bool
	// Binary is as in Cmd.
	Binary string
}

// A Sandbox runs many commands under one set of restrictions. Its methods may be called
// from any number of goroutines. It needs Linux.
type Sandbox struct {
	// Name and Workspace are as `cordon status` shows them.
	Name, Workspace string
	// Report tells how the set-up went, such as what this host cannot enforce. It
	// is nil after Attach.
	Report *report.Report

	dir, binary string
	dialer      *control.Dialer
	released    atomic.Bool
}

// Open makes a Sandbox, and returns once it is ready. ctx bounds only that. If
// cordon refuses, the error is a *SetupError.
func Open(ctx context.Context, options Options) (*Sandbox, error) {
	if options.IdleTimeout < 0 {
		return nil, failedSetup(control.BadRequest("IdleTimeout is negative"))
	}
	c := &Cmd{
		ctx:         ctx,
		Policy:      options.Policy,
		PolicyFiles: options.PolicyFiles,
		Denials:     options.Denials,
		Dir:         options.Dir,
		Binary:      options.Binary,
		Env:         []string{},
	}
	request, err := c.request()
	if err != nil {
		return nil, failedSetup(err)
	}
	request.Name = options.Name
	request.IdleTimeout = policy.Duration(options.IdleTimeout)
	// The supervisor follows this process by its pid, so that the sandbox outlives Release.
	request.Detach = true
	if !options.Detach {
		request.OwnerPID = os.Getpid()
	}
	var info control.SandboxInfo
	binary, result, err := c.ask(control.KindOpen, request, &info)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Report: result, dir: request.Dir, binary: binary}
	return s.connect(info)
}

// Attach returns the Sandbox that is up under a name, whoever made it. Its commands
// start in its workspace unless they say otherwise. binary is as in Cmd.
func Attach(ctx context.Context, name, binary string) (*Sandbox, error) {
	binary, err := (&Cmd{ctx: ctx, Binary: binary}).findBinary()
	if err != nil {
		return nil, failedSetup(err)
	}
	up, err := list(ctx, binary)
	if err != nil {
		return nil, failedSetup(fmt.Errorf("list the sandboxes: %w", err))
	}
	i := slices.IndexFunc(up, func(info control.SandboxInfo) bool { return info.Name == name })
	if i < 0 {
		err := fmt.Errorf("no sandbox is called %q: it was never made, or %w", name, ErrEnded)
		return nil, failedSetup(report.WithCode(report.CodeNoSandbox, err))
	}
	s := &Sandbox{dir: up[i].Workspace, binary: binary}
	return s.connect(up[i])
}

func list(ctx context.Context, binary string) (up []control.SandboxInfo, err error) {
	var stderr strings.Builder
	status := exec.CommandContext(ctx, binary, "status", "--json")
	status.Stderr = &stderr
	output, err := status.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", cmp.Or(ctx.Err(), err), strings.TrimSpace(stderr.String()))
	}
	err = json.Unmarshal(output, &up)
	return up, err
}

func (s *Sandbox) connect(info control.SandboxInfo) (*Sandbox, error) {
	if info.Address.Protocol != control.Version {
		return nil, failedSetup(report.WithCode(report.CodeVersionMismatch, fmt.Errorf(
			"the sandbox %s was made by another version of cordon (%s), which this program cannot talk to",
			info.Name, info.Version)))
	}
	dialer, err := control.NewDialer(info)
	if err != nil {
		err = fmt.Errorf("reach the sandbox %s: %w", info.Name, err)
		return nil, failedSetup(report.WithCode(report.CodeUnreachable, err))
	}
	s.Name = info.Name
	s.Workspace = info.Workspace
	s.dialer = dialer
	return s, nil
}

// Command returns a Cmd that runs in s. What it leaves in the background goes on.
func (s *Sandbox) Command(name string, args ...string) *Cmd {
	return s.CommandContext(context.Background(), name, args...)
}

// CommandContext is like Command, but the end of ctx kills the command and all that
// it started, and nothing else.
func (s *Sandbox) CommandContext(ctx context.Context, name string, args ...string) *Cmd {
	c := CommandContext(ctx, name, args...)
	c.sandbox = s
	c.Dir = s.dir
	c.Binary = s.binary
	return c
}

// Allow adds hosts and ports: all of more, or none. It takes no Mode or DenyHosts.
func (s *Sandbox) Allow(more policy.Net) error {
	_, err := s.dialer.Allow(control.Allowance{Net: more})
	return err
}

// Down ends the sandbox: its processes get SIGTERM, and SIGKILL two seconds later.
// It returns once none is left, with the notices of what was held since the host would run it.
func (s *Sandbox) Down() (notices []string, err error) {
	if s.released.Load() {
		return nil, errors.New("sandbox: released, and so left up")
	}
	defer s.dialer.Close()
	result, err := s.dialer.Down()
	if errors.Is(err, ErrEnded) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return result.Notices, nil
}

// Close is Down without the notices.
func (s *Sandbox) Close() error {
	_, err := s.Down()
	return err
}

// Release lets go of s, and leaves the sandbox up.
func (s *Sandbox) Release() {
	s.released.Store(true)
	s.dialer.Close()
}

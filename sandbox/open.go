package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// ErrEnded is matched by the error of a request to a Sandbox that is no more.
var ErrEnded = remote.ErrEnded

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

// A Sandbox runs many commands inside one set of walls. Its methods may be called
// from any number of goroutines. It needs Linux.
type Sandbox struct {
	// Name and Workspace are as `cordon status` shows them.
	Name, Workspace string
	// Report tells how the set-up went, such as what this host cannot enforce. It
	// is nil after Attach.
	Report *report.Report

	dir, binary string
	info        remote.Info
	door        door
	released    atomic.Bool
}

// Open makes a Sandbox, and returns once it is ready. ctx bounds only that. If
// cordon refuses, the error is a *SetupError.
func Open(ctx context.Context, options Options) (*Sandbox, error) {
	c := &Cmd{ctx: ctx, Policy: options.Policy, PolicyFiles: options.PolicyFiles, Denials: options.Denials, Dir: options.Dir, Binary: options.Binary, Env: []string{}}
	c.Args = []string{cmp.Or(options.Name, "go-"+strings.ToLower(rand.Text()[:10]))}
	words := []string{"up"}
	if !options.Detach {
		words = append(words, "--owner-pid", strconv.Itoa(os.Getpid()))
	}
	if options.IdleTimeout < 0 {
		return nil, failedSetup(errors.New("IdleTimeout is negative"))
	} else if options.IdleTimeout > 0 {
		words = append(words, "--idle-timeout", options.IdleTimeout.String())
	}
	dir, err := absolute(options.Dir)
	var l *link
	if err == nil {
		l, err = c.startCordon(words...)
	}
	if err != nil {
		return nil, failedSetup(err)
	}
	stop := context.AfterFunc(ctx, func() { _ = c.Process.Kill() }) // its daemon then gives up
	result, _ := l.finish()
	if stop(); l.last.Sandbox == nil {
		return nil, &SetupError{Report: result, Err: cmp.Or(ctx.Err(), errors.New(cmp.Or(result.Error, "a signal ended the set-up")))}
	}
	s := &Sandbox{Report: result, dir: dir, binary: l.cordon.Path}
	return s.connect(*l.last.Sandbox)
}

// Attach returns the Sandbox that is up under a name, whoever made it. Its commands
// start in its workspace unless they say otherwise. binary is as in Cmd.
func Attach(ctx context.Context, name, binary string) (*Sandbox, error) {
	binary, err := (&Cmd{ctx: ctx, Binary: binary}).findBinary()
	if err != nil {
		return nil, failedSetup(err)
	}
	var complaint strings.Builder
	var up []remote.Info
	status := exec.CommandContext(ctx, binary, "status", "--json")
	status.Stderr = &complaint
	output, err := status.Output()
	if err = cmp.Or(ctx.Err(), err, json.Unmarshal(output, &up)); err != nil {
		return nil, failedSetup(fmt.Errorf("list the sandboxes: %w: %s", err, strings.TrimSpace(complaint.String())))
	}
	i := slices.IndexFunc(up, func(info remote.Info) bool { return info.Name == name })
	if i < 0 {
		return nil, failedSetup(fmt.Errorf("no sandbox is called %q: it was never made, or %w", name, ErrEnded))
	}
	return (&Sandbox{dir: up[i].Workspace, binary: binary}).connect(up[i])
}

func (s *Sandbox) connect(info remote.Info) (_ *Sandbox, err error) {
	if info.Address.Protocol != remote.Version {
		return nil, failedSetup(fmt.Errorf("the sandbox %s was made by another version of cordon (%s), which this program cannot talk to", info.Name, info.Version))
	}
	s.Name, s.Workspace, s.info = info.Name, info.Workspace, info
	if s.door, err = openDoor(info.Address); err != nil {
		return nil, failedSetup(fmt.Errorf("reach the sandbox %s: %w", info.Name, err))
	}
	return s, nil
}

func absolute(dir string) (string, error) {
	if filepath.IsAbs(dir) {
		return dir, nil
	}
	here, err := os.Getwd()
	if dir == "" {
		return here, err
	}
	return here + string(filepath.Separator) + dir, err
}

// Command returns a Cmd that runs in s. What it leaves in the background goes on.
func (s *Sandbox) Command(name string, args ...string) *Cmd {
	return s.CommandContext(context.Background(), name, args...)
}

// CommandContext is like Command, but the end of ctx kills the command and all that
// it started, and nothing else.
func (s *Sandbox) CommandContext(ctx context.Context, name string, args ...string) *Cmd {
	c := CommandContext(ctx, name, args...)
	c.box, c.Dir, c.Binary = s, s.dir, s.binary
	return c
}

// Allow adds hosts and ports: all of more, or none. It takes no Mode or DenyHosts.
func (s *Sandbox) Allow(more policy.Net) error {
	_, err := s.door.Request(remote.Message{Allow: &more})
	return err
}

// Down ends the sandbox: its processes get SIGTERM, and SIGKILL two seconds later.
// It returns once none is left, with what they changed that the host may execute.
func (s *Sandbox) Down() (notices []string, err error) {
	if s.released.Load() {
		return nil, errors.New("sandbox: released, and so left up")
	}
	defer s.door.Close()
	result, err := s.door.Down(s.info)
	if errors.Is(err, ErrEnded) {
		return nil, nil
	} else if err != nil {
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
	s.door.Close()
}

package seatbelt

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/native"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// sandboxExec is never looked for in PATH, where a planted file could pose as it.
const sandboxExec = "/usr/bin/sandbox-exec"

// Backend implements backend.Backend.
type Backend struct{}

// Name implements backend.Backend.
func (Backend) Name() plan.Backend { return plan.Seatbelt }

// Describe returns the profile, after its parameters as comments.
func (Backend) Describe(p *plan.Plan, _ []string) ([]byte, error) {
	prof, err := newProfile(p, "/tmp/cordon-private")
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for i, value := range prof.parameters {
		fmt.Fprintf(&text, "; %s = %q\n", parameterName(i), value)
	}
	return []byte(text.String() + prof.String()), nil
}

// Open implements backend.Backend.
func (Backend) Open(ctx context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if runtime.GOOS != "darwin" {
		return nil, backend.NeedsSystem(plan.Seatbelt, "macOS")
	}
	return open(ctx, sandboxExec, scratchParent, resolve)
}

func open(ctx context.Context, launcher, parent string, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if _, err := exec.LookPath(launcher); err != nil {
		return nil, &backend.Unavailable{
			Refused: "Seatbelt",
			Err:     err,
			Remedy:  "it is part of macOS, and no other program takes its place",
		}
	}
	p, err := resolve()
	if err != nil {
		return nil, err
	}
	scratch := backend.NewScratch(parent)
	prof, err := newProfile(p, string(scratch))
	if err != nil {
		return nil, err
	}
	if err := tryProfile(ctx, launcher, prof); err != nil {
		return nil, err
	}
	sb, err := native.New(plan.Seatbelt, p, scratch, func(c backend.Command, _ string) (*exec.Cmd, error) {
		cmd := exec.Command(launcher, prof.arguments(c.Args)...)
		cmd.Env = environ(p, string(scratch), c.Env)
		return cmd, nil
	})
	if err != nil {
		return nil, err
	}
	if err := writePrograms(string(scratch)); err != nil {
		sb.Close()
		return nil, err
	}
	return sb, nil
}

// tryProfile runs a command that cannot fail. Later, the launcher's own failure would pass for the command's status.
func tryProfile(ctx context.Context, launcher string, prof *profile) error {
	cmd := exec.CommandContext(ctx, launcher, prof.arguments([]string{"/usr/bin/true"})...)
	cmd.Dir = "/"
	cmd.Env = []string{}
	output, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(output))
	switch {
	case strings.Contains(text, "sandbox_apply"):
		return &backend.Unavailable{
			Refused: "Seatbelt",
			Err:     err,
			Remedy:  "macOS allows no sandbox inside another; start cordon outside that",
		}
	case err != nil:
		return fmt.Errorf("%s does not take the profile (%w): %.500s", launcher, err, text)
	default:
		return nil
	}
}

package shell

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/report"
)

// idleTimeout is how long the sandbox outlasts its last command.
const idleTimeout = "30m"

// findSandbox returns the sandbox of the workspace that dir lies in, under the user's policy as it is now.
func findSandbox(dir string) (s named.Standing, workspace string, err error) {
	in, err := input.New(control.Request{Dir: dir})
	if err != nil {
		return s, "", err
	}
	if workspace, err = plan.Workspace(in.Policy, in.Host, in.Options); err != nil {
		return s, "", report.WithCode(report.CodeBadPolicy, err)
	}
	rules, err := json.Marshal(in.Policy)
	if err != nil {
		return s, "", err
	}
	digest := sha256.Sum256(rules)
	s.Name, s.Tag = sandboxName(workspace), hex.EncodeToString(digest[:])
	s.Up = func(ctx context.Context) *report.Report { return up(ctx, s, dir) }
	return s, workspace, nil
}

// sandboxName has the workspace's own name in it, for the reader of `cordon status`.
func sandboxName(workspace string) string {
	plain := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(filepath.Base(workspace)))
	return fmt.Sprintf("shell-%.24s-%s", plain, state.Key(workspace))
}

// up goes through `cordon up`, so that the supervisor is no child of this process. An agent that
// cancels a command kills all of that one's descendants.
func up(ctx context.Context, s named.Standing, dir string) *report.Report {
	cmd := exec.CommandContext(ctx, "/proc/self/exe",
		"up", s.Name, "--tag", s.Tag, "--idle-timeout", idleTimeout, "--report", "/dev/stdout")
	cmd.Args[0], cmd.Dir = "cordon", dir
	output, err := cmd.Output()
	result := report.New()
	if decodeErr := json.Unmarshal(output, result); decodeErr != nil {
		return report.Failure(fmt.Errorf("start the sandbox: %w", cmp.Or(err, decodeErr)))
	}
	return result
}

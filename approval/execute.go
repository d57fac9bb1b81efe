package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// notShared describes a command that cannot use the shared sandbox.
const notShared = "in a sandbox of its own, without the shared one's /tmp and servers"

// fresh returns a Cmd for a sandbox of its own.
func (g *Gate) fresh(ctx context.Context, args []string, dir string) *sandbox.Cmd {
	cmd := sandbox.CommandContext(ctx, "")
	cmd.Args = args
	cmd.Dir = dir
	cmd.Denials = true
	cmd.Policy = g.options.Policy
	cmd.PolicyFiles = g.options.PolicyFiles
	cmd.Binary = g.options.Binary
	return cmd
}

// openShared returns the shared sandbox. It makes a new one in the place of ended.
func (g *Gate) openShared(ctx context.Context, ended *sandbox.Sandbox) (*sandbox.Sandbox, []report.Notice, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, nil, errors.New("approval: the gate is closed")
	}
	if g.shared != nil && g.shared != ended {
		return g.shared, nil, nil
	}
	var notices []report.Notice
	if ended != nil {
		_ = ended.Close() // Its processes are gone already.
		notices = append(notices, notice.GateNote("the shared sandbox had ended, so this is a new one, "+
			"with an empty /tmp and no background processes"))
	}
	var err error
	g.shared, err = sandbox.Open(ctx, sandbox.Options{
		Policy:      g.options.Policy,
		PolicyFiles: g.options.PolicyFiles,
		Denials:     true,
		Dir:         g.workspace,
		Binary:      g.options.Binary,
	})
	if err != nil {
		return nil, nil, err
	}
	return g.shared, append(notices, g.shared.Report.NoticeDetails...), nil
}

func (g *Gate) sharedHas(ctx context.Context, dir string) bool {
	g.mu.Lock()
	shared := g.shared
	g.mu.Unlock()
	if shared == nil {
		return false
	}
	cmd := shared.CommandContext(ctx, "true")
	cmd.Dir = dir
	return cmd.Run() == nil
}

func (g *Gate) execute(ctx context.Context, c *call) (Result, error) {
	args := c.Args
	if c.patch != nil {
		args = []string{g.options.Binary, role.Patch, c.patchDir}
	}
	if c.outside {
		cmd := g.fresh(ctx, args, c.dir)
		cmd.Consent = control.GiveConsent()
		return g.collect(c, cmd, notice.GateNote("it ran outside the sandbox, as the person chose"))
	}
	if g.options.Share && !c.readOnly && len(c.allow) == 0 {
		return g.executeShared(ctx, c, args)
	}
	cmd := g.fresh(ctx, args, c.dir)
	var err error
	if cmd.Policy, err = widen(cmd.Policy, c.allow); err != nil {
		return Result{}, err
	}
	cmd.ReadOnly = c.readOnly
	if g.options.Share {
		cmd.Policy.Net.Publish = nil // The shared sandbox holds the host's ports.
	}
	if len(c.allow) > 0 {
		return g.collect(c, cmd, notice.GateNote("it ran with "+shellword.Join(c.allow)))
	}
	return g.collect(c, cmd)
}

// executeShared tries once more, in a new sandbox, if the shared one has ended.
func (g *Gate) executeShared(ctx context.Context, c *call, args []string) (result Result, err error) {
	var shared *sandbox.Sandbox
	for range 2 {
		var notices []report.Notice
		if shared, notices, err = g.openShared(ctx, shared); err != nil {
			break
		}
		cmd := shared.CommandContext(ctx, "")
		cmd.Args = args
		cmd.Dir = c.dir
		if result, err = g.collect(c, cmd, notices...); !errors.Is(err, sandbox.ErrEnded) {
			break
		}
	}
	return result, err
}

// collect runs cmd as c's command.
func (g *Gate) collect(c *call, cmd *sandbox.Cmd, notices ...report.Notice) (Result, error) {
	timeout := cmp.Or(c.Timeout, g.timeout, g.options.DefaultTimeout)
	if g.timeout > 0 {
		timeout = min(timeout, g.timeout)
	}
	half := (g.options.MaxOutput + 1) / 2
	stdout := &output{live: c.Stdout, half: half}
	stderr := &output{live: c.Stderr, half: half}
	stdin, done, err := c.input.open()
	if err != nil {
		return Result{}, err
	}
	defer done()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout.writer(), stderr.writer()
	cmd.Policy.Limits.Timeout = policy.Duration(timeout)
	err = cmd.Run()
	ended := cmd.Report
	if ended.Outcome == report.SetupFailed {
		if ended.ExitCode == report.StatusSetupFailed {
			return Result{}, err
		}
		fmt.Fprintln(stderr, ended.Error) // A shell reports a missing program there too.
	} else if ended.Error != "" {
		notices = append(notices, report.Notice{Code: ended.Code, Level: report.Info, Text: ended.Error})
	}
	r := c.result()
	r.Stdout = stdout.finish()
	r.Stderr = stderr.finish()
	r.OutputText = cmp.Or(r.Stdout, r.Stderr)
	r.Watched = ended.Watched
	r.Metadata = Metadata{ExitCode: ended.ExitCode, DurationSeconds: ended.DurationSeconds}
	r.Denials = ended.Denials
	notices = slices.Concat(notices, ended.NoticeDetails)
	if c.readOnly && !c.outside {
		// Refused writes are expected here: even `git status` tries to refresh its index.
		isWrite := func(d report.Denial) bool { return d.Op == report.Write }
		isAboutWrite := func(n report.Notice) bool { return n.Denial != nil && isWrite(*n.Denial) }
		r.Denials = slices.DeleteFunc(r.Denials, isWrite)
		notices = slices.DeleteFunc(notices, isAboutWrite)
	}
	r.addNotices(notices...)
	if c.readOnly && g.options.Share && ended.ExitCode != 0 {
		r.addNotices(notice.GateNote("as a harmless command it ran read-only, " + notShared))
	}
	return r, nil
}

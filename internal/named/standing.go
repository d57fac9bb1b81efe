package named

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// maxStarts bounds how often one command brings a Standing sandbox up.
	maxStarts = 3
	// retryPause is the wait for another process that is bringing it up, or ending it.
	retryPause = 20 * time.Millisecond
)

// A Standing sandbox is a named one that is brought up whenever a command needs it. Any number
// of processes may use it at once, since only one of them can take its name.
type Standing struct {
	Name string
	// Tag stands for its policy. A sandbox with another is replaced.
	Tag string
	// Up starts it with that Name and Tag, and returns the report of that.
	Up func(context.Context) *report.Report
}

// Run is its supervisor.Runner. It tries again only if the command is known not to have started.
func (s Standing) Run(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
	c.Request.Name = s.Name
	deadline := time.Now().Add(2 * control.DownTimeout)
	for starts := 0; ; {
		err := s.try(ctx, c, rec)
		if report.CodeOf(err) == report.CodeNoSandbox && starts < maxStarts {
			result := s.Up(ctx)
			rec.Notice(result.NoticeDetails...)
			if err = result.Err(); err == nil {
				starts++
				continue
			}
		}
		passing := []report.Code{report.CodeNameTaken, report.CodeSandboxEnded}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return supervisor.Interruption(ctx)
		case !slices.Contains(passing, report.CodeOf(err)) || time.Now().After(deadline):
			return err
		}
		time.Sleep(retryPause)
	}
}

// try runs the command if the sandbox is up and fit for it. It ends one that is not fit.
func (s Standing) try(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
	found, _ := userRegistry().read(s.Name) // Without a record there is no address.
	info := found.Sandbox
	dialer, err := control.NewDialer(info)
	if errors.Is(err, fs.ErrPermission) {
		// A crashed supervisor's pid may be another user's by now, so the registry decides.
		return explainMissing(userRegistry(), s.Name, err)
	}
	if err != nil {
		return report.WithCode(report.CodeNoSandbox, fmt.Errorf("the sandbox %s does not stay up: %w", s.Name, err))
	}
	defer dialer.Close()
	replace := func(reason string) error {
		notices, err := end(dialer, info)
		if err != nil {
			return err
		}
		rec.Notice(append(notices, notice.SandboxRestarted(s.Name, reason))...)
		return control.ErrEnded
	}
	switch {
	case !isCurrent(info):
		return replace("another version of cordon had made it")
	case info.Tag != s.Tag:
		return replace("your policy has changed")
	}
	result, err := runIn(ctx, dialer, c)
	switch {
	case err != nil:
		return err
	case result.Outcome != report.SetupFailed:
		rec.Adopt(result)
		return nil
	case result.Code == report.CodeGuardLost:
		return replace("it could not keep its guards, as when the host replaces the workspace")
	default:
		rec.Notice(result.NoticeDetails...)
		return result.Err()
	}
}

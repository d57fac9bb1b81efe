package cli

import (
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/foreground"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// explainingCodes are those of the notices that already give a likely cause of a failure.
var explainingCodes = []report.Code{
	report.CodeDenied, report.CodeHostsRefused, report.CodeHostUnreachable, report.CodeOOMKill,
	report.CodeOutsideWorkspace, report.CodeVariableScrubbed, report.CodeGitDirReadOnly,
}

// outsideSignals come from a person, another program or a pipe's reader, and never from a denial.
var outsideSignals = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL, syscall.SIGPIPE, syscall.SIGTERM,
}

// wantsDenialsHint reports whether a person is left to wonder if the sandbox made their command fail.
func (o *sandboxOptions) wantsDenialsHint(session *foreground.Session, result *report.Report) bool {
	switch {
	case policy.On(o.policy.Denials), result.Watched:
		return false
	case o.prepared != "":
		return false // A program wrote this command line.
	case supervisor.InSandbox():
		return false // The enclosing cordon gives the hint.
	default:
		return failedUnexplained(result) && !session.Interrupted() && canTryDenials(result.Backend)
	}
}

// failedUnexplained reports whether the command itself failed, for no cause that cordon knows of.
func failedUnexplained(result *report.Report) bool {
	endedItself := result.Outcome == report.Exited || result.Outcome == report.Signalled
	if !endedItself || result.ExitCode == 0 || result.Error != "" {
		return false
	}
	// The status counts, since a shell turns the signal that ended its child into one.
	if slices.Contains(outsideSignals, syscall.Signal(result.ExitCode-report.StatusSignalBase)) {
		return false
	}
	explains := func(n report.Notice) bool { return slices.Contains(explainingCodes, n.Code) }
	return !slices.ContainsFunc(result.NoticeDetails, explains)
}

// denialsHint says how to run the command again, watched. name is that of its sandbox, if that is up.
// line is cordon's command line, which ends in args. It is not repeated if it may hold a secret.
func denialsHint(name string, line, args []string, setsVariables bool) report.Notice {
	if name != "" {
		return notice.UpWithDenials(name)
	}
	looksSecret := func(word string) bool { return credential.InVariable("", word) }
	if setsVariables || slices.ContainsFunc(line, looksSecret) {
		return notice.AddDenials()
	}
	endOfFlags := len(line) - len(args)
	if line[endOfFlags-1] == "--" {
		endOfFlags--
	}
	return notice.TryDenials(slices.Insert(slices.Clone(line), endOfFlags, "--denials"))
}

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/compat/bwrap"
	"github.com/cordon-sandbox/cordon/compat/codexsandbox"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/foreground"
	"github.com/cordon-sandbox/cordon/report"
)

// playDialect is cordon under the name of another tool's sandbox.
func playDialect() (status int, played bool) {
	if len(os.Args) == 0 {
		return 0, false
	}
	var err error
	name := filepath.Base(os.Args[0])
	switch {
	case name == bwrap.Program:
		status, err = playBubblewrap(os.Args[1:])
	case codexsandbox.IsProgram(name):
		status, err = playCodexHelper(os.Args[1:])
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, rawtext.Printable(err.Error()))
	}
	return status, true
}

func playCodexHelper(args []string) (int, error) {
	dir, err := unix.Getwd()
	if err != nil {
		return codexsandbox.StatusFailed, fmt.Errorf("the current folder is gone: %w", err)
	}
	command, err := codexsandbox.Parse(args, codexsandbox.Place{Dir: dir, TempDir: os.Getenv("TMPDIR")})
	switch {
	case errors.Is(err, codexsandbox.ErrHelp):
		_, err = fmt.Print(codexsandbox.Usage)
		return 0, err
	case errors.Is(err, codexsandbox.ErrNoCommand):
		return codexsandbox.StatusFailed, err
	case err != nil:
		return codexsandbox.StatusUsage, fmt.Errorf("%w; --help lists what cordon takes in this place", err)
	}
	request := control.Request{Policy: command.Policy, NoUserPolicy: true, Dir: dir, Args: command.Args}
	result := runInForeground(&foreground.Session{Ignored: ignoredSignals()}, supervisor.RunOnce, request, true)
	return dialectStatus(result, codexsandbox.StatusFailed)
}

func dialectStatus(result *report.Report, failed int) (int, error) {
	end := exitWith(result)
	if result.Outcome == report.SetupFailed {
		end.status = failed
	}
	return end.status, end.err
}

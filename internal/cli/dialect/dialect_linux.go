package dialect

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/compat/bwrap"
	"github.com/cordon-sandbox/cordon/compat/codexsandbox"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// Knows reports whether cordon stands in for the program with this name.
func Knows(program string) bool { return program == bwrap.Program || codexsandbox.IsProgram(program) }

// Main takes the arguments of a program that Knows accepts, and returns the exit status that it would.
func Main(program string, args []string) int {
	run := runCodexHelper
	if program == bwrap.Program {
		run = runBubblewrap
	}
	status, err := run(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program, rawtext.Printable(err.Error()))
	}
	return status
}

func runCodexHelper(args []string) (int, error) {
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
	// The helper needs no namespaces. Without them a writable folder can hide nothing, which a notice says.
	command.Policy.BestEffort = new(true)
	request := control.Request{
		Policy: command.Policy, NoUserPolicy: true, KeepProtections: true, Dir: dir, Args: command.Args,
	}
	return exitStatus(ui.Run(ui.NewSession(), supervisor.RunOnce, request, false), codexsandbox.StatusFailed)
}

// exitStatus returns the command's own, or else failed if the command never ran.
func exitStatus(result *report.Report, failed int) (int, error) {
	if result.Outcome == report.SetupFailed {
		return failed, result.Err()
	}
	return result.ExitCode, result.Err()
}

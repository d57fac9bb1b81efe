// Package cli is cordon's command line: it turns arguments into a request, and the report into
// text and an exit status. Each subcommand has a file. Those of the OCI runtime are in package
// oci, and the command lines of other tools that cordon can stand in for are in package dialect.
package cli

import (
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/cli/dialect"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
	"github.com/cordon-sandbox/cordon/internal/shell"
	"github.com/cordon-sandbox/cordon/report"
)

// Main does what args ask for, and returns the exit status. The same binary is also started
// for cordon's own roles, and under the names of other programs.
func Main(args []string) int {
	if len(args) == 0 {
		return report.StatusSetupFailed
	}
	// Roles come before any parsing, which each stage of each start would otherwise pay for.
	for _, r := range roles() {
		if r.matches(args) {
			return ui.Status(r.main(args))
		}
	}
	runtime.UnlockOSThread()
	offerHeadStart()
	defer dropHeadStart()

	program := filepath.Base(args[0])
	switch {
	case dialect.Knows(program):
		return dialect.Main(program, args[1:])
	case program == shell.Program:
		return ui.Status(runShell(args))
	case slices.Contains(script.PatchPrograms, program):
		return ui.Status(applyPatch(args[1:]))
	default:
		return ui.Status(runApp(args))
	}
}

// Most roles need the main thread, and only a lock taken in an init function is sure to get it.
func init() { runtime.LockOSThread() }

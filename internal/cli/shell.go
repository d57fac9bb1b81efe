package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/shell"
	"github.com/cordon-sandbox/cordon/internal/shell/claudecode"
)

const shellUsage = `Usage: cordon-shell [-eluvx] -c SCRIPT [NAME [ARG...]]
       cordon-shell SCRIPT

Runs a script with bash in this workspace's standing sandbox, which it starts at need. /tmp and background
processes last until no script has run for 30 minutes, and so does the folder of a script that ends in cd.
The rules are those of your policy file. The status is the script's, or 125 if nothing ran.
"cordon setup claude" makes Claude Code use it, and "cordon status" lists the sandbox.
`

var errShellNeedsLinux = errors.New(shell.Program + " needs Linux; here, confine the whole agent with `cordon agent`")

// runShell is cordon under the name cordon-shell.
func runShell(args []string) error {
	dropHeadStart()
	switch {
	case len(args) == 2 && (args[1] == "--help" || args[1] == "-h"):
		_, err := fmt.Print(shellUsage)
		return err
	case len(args) == 2 && args[1] == "--version":
		return runApp([]string{"cordon", "--version"})
	case runtime.GOOS != "linux":
		return errShellNeedsLinux
	}
	call, err := shell.Parse(args[1:])
	switch {
	case err != nil:
		return err
	case call.Bare && claudecode.IsUsersOwn(shell.Program, call.Script, os.Getenv):
		// Without the variable, a cordon-shell that this program starts confines its script.
		return shell.Exec(call.Args("/bin/sh"), env.Unset(env.Exact(), claudecode.RoleVariable))
	case shell.IsConfined():
		return shell.Exec(call.DirectArgs(), env.Exact())
	}
	session := ui.NewSession()
	result := ui.Run(session, call.Run, control.Request{}, false)
	session.PassOnInterrupt(result)
	return ui.ExitWith(result)
}

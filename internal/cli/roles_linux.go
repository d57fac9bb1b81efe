//go:build cgo

package cli

import (
	"errors"
	"fmt"
	"os"

	_ "github.com/cordon-sandbox/cordon/internal/base/sysmon" // It shortens the start of each process.
	"github.com/cordon-sandbox/cordon/internal/cli/oci"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/headstart"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/nsinit"
	"github.com/cordon-sandbox/cordon/runtime/keeper"
)

// These roles need libcontainer or cordon's C code, and so Linux and cgo.

func isLibcontainerInit([]string) bool { return nsinit.IsReexec() }
func keeperMain([]string) error        { return keeper.Main() }
func reaperMain([]string) error        { return nsinit.ReaperMain() }
func initMain([]string) error          { return nsinit.Serve() }

// libcontainerInit never returns.
func libcontainerInit([]string) error {
	nsinit.Reexec()
	return nil
}

// confineMain returns only if the container's program could not be executed.
func confineMain(args []string) error {
	err := nsinit.Confine(args[2:])
	if errors.Is(err, nsinit.ErrAnswered) {
		err = nil
	}
	return &ui.Exit{Status: oci.StatusFailed, Err: err}
}

// lookupMain writes its error bare, since libcontainer quotes a hook's stderr in its own.
func lookupMain(args []string) error {
	if err := nsinit.Lookup(args[2:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v", role.Lookup, err)
		return &ui.Exit{Status: oci.StatusFailed}
	}
	return nil
}

func offerHeadStart() { headstart.Offer() }
func dropHeadStart()  { role.DropOffer() }

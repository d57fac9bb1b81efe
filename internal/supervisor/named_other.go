//go:build !linux

package supervisor

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
)

// Only Linux has named sandboxes, so Open refuses one here, and the rest is never reached.

func (*Instance) startGuards(input.Input) error { return control.ErrNeedsLinux }
func (*Instance) terminateAll()                 {}

type guards struct{}

func (*guards) knownKills() uint64 { return 0 }

type outputRelays struct{}

func (*outputRelays) replace(*[3]*os.File, *plan.Plan) error { return control.ErrNeedsLinux }
func (*outputRelays) closeEnds()                             {}
func (*outputRelays) finish(*Recorder)                       {}

// Only Linux has a name server of cordon's, which needs these.
func commandWords() [][]string { return nil }

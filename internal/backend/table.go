package backend

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
)

// support says when a backend enforces a wall.
type support struct {
	fromABI landlock.ABI
	// lacking tells the user of an older kernel what would help.
	lacking string
}

var always = support{}

// table has a row for each wall that a backend can enforce at all.
var table = map[plan.Backend]map[plan.Wall]support{
	plan.Container: {
		plan.WallWrites:   always,
		plan.WallNetwork:  always,
		plan.WallHoles:    always,
		plan.WallOverlays: always,
		// Below ABI 9 this means masking the sockets that exist at launch.
		plan.WallHostSockets:     always,
		plan.WallAbstractSockets: {landlock.ABIScopes, "it needs Linux 6.12 with Landlock"},
		// ABI 1 forbids every rename between folders, which breaks most builds.
		plan.WallLandlock: {landlock.ABIRefer, "it needs Linux 5.19 with landlock in the lsm= boot parameter"},
	},
}

// Check compares what p needs with what a backend enforces on p's host. A gap
// in the core, or in a user's rule without best effort, is an error. The others are returned, each as
// a line for a person.
func Check(name plan.Backend, p *plan.Plan) (unenforced []string, err error) {
	for _, need := range p.Needs() {
		row, possible := table[name][need.Wall]
		if possible && p.LandlockABI >= row.fromABI {
			continue
		}
		if !possible {
			row.lacking = fmt.Sprintf("the %s backend cannot do it", name)
		}
		gap := need.What + ": " + row.lacking
		if need.Core || need.Origin == plan.User && !p.BestEffort {
			return nil, fmt.Errorf("cannot enforce %s", gap)
		}
		unenforced = append(unenforced, gap)
	}
	return unenforced, nil
}

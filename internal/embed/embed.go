// Package embed is what package sandbox and the cordon binary say to each
// other, as JSON on a pair of pipes. The two may be of different releases, so
// these messages only grow, and buildinfo.APILevel rises when they do.
package embed

import (
	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// Flag takes the two pipes' descriptors, as "IN,OUT".
const Flag = "embedded"

// A Request is the one message to cordon. When its pipe closes, because the
// caller cancels or dies, cordon kills the command.
type Request struct {
	Policy policy.Policy `json:"policy"`
	// Env is the command's environment before scrubbing. It does not travel as
	// cordon's own, where HOME or LD_PRELOAD would act outside the sandbox.
	Env []rawtext.String `json:"env"`
}

// A Reply is a message from cordon: Started, unless set-up fails, and then Report.
type Reply struct {
	Started bool           `json:"started,omitempty"`
	Report  *report.Report `json:"report,omitempty"`
	// Sandbox comes with the report of an `up` that worked.
	Sandbox *remote.Info `json:"sandbox,omitempty"`
}

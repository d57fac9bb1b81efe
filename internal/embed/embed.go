// Package embed is what package sandbox and the cordon binary say to each
// other, as JSON on a pair of pipes. The two may be of different releases, so
// these messages only grow, and buildinfo.APILevel rises when they do.
package embed

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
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
	// These are as in sandbox.Cmd.
	PolicyFiles []rawtext.String `json:"policy_files,omitempty"`
	Denials     bool             `json:"denials,omitempty"`
	ReadOnly    bool             `json:"read_only,omitempty"`
	// Approved comes from the context.
	Approved bool `json:"approved,omitempty"`
}

type approvedKey struct{}

// Approve returns a context under which a command runs with no sandbox. It is for
// package approval alone, once a person has chosen that.
func Approve(ctx context.Context) context.Context { return context.WithValue(ctx, approvedKey{}, true) }

// IsApproved reports whether ctx comes from Approve.
func IsApproved(ctx context.Context) bool { return ctx.Value(approvedKey{}) != nil }

// A Resolution is what a Policy comes to on a host. Package sandbox describes it.
type Resolution struct {
	Workspace rawtext.String `json:"workspace"`
	Policy    policy.Policy  `json:"policy"`
	Paths     []Path         `json:"paths"`
}

// A Path is one that was asked about.
type Path struct {
	Real       rawtext.String `json:"real"`
	Visible    bool           `json:"visible"`
	Private    bool           `json:"private"`
	Writable   bool           `json:"writable"`
	Guarded    bool           `json:"guarded,omitempty"`
	Restricted bool           `json:"restricted,omitempty"`
}

// A Reply is a message from cordon: Started, unless set-up fails, and then Report.
type Reply struct {
	Started bool           `json:"started,omitempty"`
	Report  *report.Report `json:"report,omitempty"`
	// Resolution comes with the report of an `explain` that worked.
	Resolution *Resolution `json:"resolution,omitempty"`
	// Sandbox comes with the report of an `up` that worked.
	Sandbox *remote.Info `json:"sandbox,omitempty"`
}

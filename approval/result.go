package approval

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// Aborted is the OutputText of a command that was refused.
const Aborted = "aborted"

// The values of Metadata.Error for a command that was refused.
const (
	// ErrorRejected is a rule's or a mode's refusal.
	ErrorRejected = "command rejected"
	// ErrorUnapproved is a person's refusal, or means that nobody could be asked.
	ErrorUnapproved = "needs approval"
)

// A Result is what an agent is told of a command. `cordon gate --json` prints it.
type Result struct {
	// OutputText is Stdout, or Stderr if that is empty, or Aborted.
	OutputText string `json:"outputText"`
	// Stdout and Stderr are capped. A line in each says how much is left out.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Denials is all that the sandbox refused, if Watched is set.
	Denials []report.Denial `json:"denials"`
	Watched bool            `json:"watched"`
	// Notices are cordon's own words.
	Notices []string `json:"notices"`
	// NoticeDetails holds the same notices, each with its code. An agent is not told of it.
	NoticeDetails []report.Notice `json:"-"`
	// Message is the person's, for the agent. Stop says that they want it to end its turn.
	Message  string   `json:"message,omitempty"`
	Stop     bool     `json:"stop,omitempty"`
	Metadata Metadata `json:"metadata"`
}

// Metadata says how a command ended.
type Metadata struct {
	// ExitCode is as cordon's own: 124 after a timeout, and 125 for a command that was refused.
	ExitCode        int     `json:"exit_code"`
	DurationSeconds float64 `json:"duration_seconds"`
	// Error and Reason are set for a command that never ran.
	Error  string `json:"error,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Failure returns the Result that stands for an error of New or Run.
func Failure(err error) Result {
	// A SetupError only puts cordon's name before its cause.
	if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
		err = setup.Err
	}
	return new(call).refuse("sandbox failed", err.Error())
}

func (c *call) result() Result {
	r := Result{Denials: []report.Denial{}, Notices: []string{}}
	for _, text := range c.notices {
		r.addNotices(notice.GateNote(text))
	}
	return r
}

func (r *Result) addNotices(notices ...report.Notice) {
	r.Notices = append(r.Notices, report.Texts(notices)...)
	r.NoticeDetails = append(r.NoticeDetails, notices...)
}

func (c *call) refuse(kind, reason string) Result {
	r := c.result()
	r.OutputText = Aborted
	r.Metadata = Metadata{ExitCode: report.StatusSetupFailed, Error: kind, Reason: reason}
	return r
}

func (c *call) declined(answer Answer, err error) Result {
	reason := cmp.Or(answer.Message, "the person said no")
	if err != nil {
		reason = fmt.Sprintf("%s, and %v", c.Reason, err)
	}
	r := c.refuse(ErrorUnapproved, reason)
	r.Message = answer.Message
	r.Stop = answer.Choice == Stop
	return r
}

// malformedPatch fails as the tool itself would, since the agent can mend that.
func (c *call) malformedPatch() Result {
	r := c.result()
	r.Stderr = c.Reason + "\n"
	r.OutputText = r.Stderr
	r.Metadata.ExitCode = 1
	if c.Stderr != nil {
		_, _ = io.WriteString(c.Stderr, r.Stderr) // The Result has it too.
	}
	return r
}

// withoutRetry keeps the failure, which the agent needs more than a refusal.
func (r Result) withoutRetry(answer Answer, err error) Result {
	r.Message = answer.Message
	r.Stop = answer.Choice == Stop
	if err != nil {
		return r.withNotice("a retry needs approval, and " + err.Error())
	}
	return r
}

func (r Result) withNotice(text string) Result {
	r.addNotices(notice.GateNote(text))
	return r
}

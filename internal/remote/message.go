// Package remote is what a client says to the supervisor of a named sandbox. A
// connection carries a Run, an Allow or a Down, and Done answers it; another Run may
// follow a Run. Package sandbox
// is a client, and may be of an earlier release, so these messages only grow.
package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// Version is that of the frames.
const Version = 1

// ErrEnded is the answer of a sandbox that is no more.
var ErrEnded = errors.New("the sandbox has ended")

// ErrorOf returns a report's Error, which matches ErrEnded if that is what it says.
func ErrorOf(result *report.Report) error {
	if rest, ended := strings.CutPrefix(result.Error, ErrEnded.Error()); ended {
		return fmt.Errorf("%w%s", ErrEnded, rest)
	}
	return errors.New(result.Error)
}

// Info describes a sandbox. It is an entry of `cordon status --json`.
type Info struct {
	Name      string    `json:"name"`
	Workspace string    `json:"workspace"`
	Backend   string    `json:"backend"`
	Started   time.Time `json:"started"`
	// PID is its supervisor's, and Version that one's release.
	PID                int        `json:"pid"`
	Version            string     `json:"version"`
	OwnerPID           int        `json:"owner_pid,omitempty"`
	IdleTimeoutSeconds float64    `json:"idle_timeout_seconds,omitempty"`
	Net                policy.Net `json:"net"`
	Address            Address    `json:"address"`
}

// An Address leads to a supervisor's socket.
type Address struct {
	Protocol int `json:"protocol"`
	// Path names a descriptor of that process, and Inode tells it from a later one's.
	Path  string `json:"path"`
	Inode uint64 `json:"inode,string"`
}

// A Message has exactly one field set, besides Files. New ones go last.
type Message struct {
	Run   *Run
	Allow *policy.Net
	Down  *struct{}

	// From the client, after Run. SIGKILL ends all that the command started.
	Signal     *int
	Foreground *struct{}
	// Rescue has the user's terminal as its file, to be restored if the client dies.
	Rescue *terminal.Settings
	// Discard has outputs that background processes still write to, and nobody reads.
	Discard *struct{}

	// To the client. Started has the master of the command's terminal as its file.
	Started *struct{}
	Stopped *int
	Done    *report.Report

	// Files travel with the message. The receiver closes them.
	Files []*os.File
}

// Run asks for a command. Its files are the standard streams that are no terminal.
// If the connection ends first, all that the command started is killed.
type Run struct {
	Args []rawtext.String `json:"args"`
	// Env is the environment before scrubbing, and Set and Pass adjust that.
	Env  []rawtext.String `json:"env"`
	Set  []rawtext.String `json:"set,omitempty"`
	Pass []rawtext.String `json:"pass,omitempty"`
	Dir  rawtext.String   `json:"dir"`
	// Umask and Timeout are the sandbox's own if they are left out.
	Umask   *int          `json:"umask,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// Ignored lists the signals that the command starts out ignoring.
	Ignored  []int              `json:"ignored,omitempty"`
	Terminal *terminal.Settings `json:"terminal,omitempty"`
}

// Adjust fills Set and Pass.
func (r *Run) Adjust(asked policy.Env) {
	r.Pass = rawtext.Convert[rawtext.String](asked.Pass)
	for name, value := range asked.Set {
		r.Set = append(r.Set, rawtext.String(name), rawtext.String(value))
	}
}

// Adjustments reverses Adjust.
func (r *Run) Adjustments() (asked policy.Env) {
	if len(r.Set)+len(r.Pass) == 0 {
		return asked
	}
	asked = policy.Env{Set: map[string]string{}, Pass: rawtext.Convert[string](r.Pass)}
	for pairs := r.Set; len(pairs) >= 2; pairs = pairs[2:] {
		asked.Set[string(pairs[0])] = string(pairs[1])
	}
	return asked
}

// Warm has package json study the messages of a command's life, for a client that has yet to find its sandbox.
func Warm() {
	_, _ = json.Marshal(struct { // it is empty, and so has a form
		Run  *Run
		Done *report.Report
	}{})
}

// Package ui is how every subcommand talks to its user: messages, notices, the log, JSON
// and the exit status. No package outside internal/cli prints for a person.
package ui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/foreground"
	"github.com/cordon-sandbox/cordon/report"
)

// An Exit is an error that ends cordon with a status of its own, and with a message if Err is set.
type Exit struct {
	Status int
	Err    error
}

func (e *Exit) Error() string { return fmt.Sprint(e.Err) }

// ExitWith returns the Exit that a report calls for.
func ExitWith(result *report.Report) *Exit { return &Exit{Status: result.ExitCode, Err: result.Err()} }

// Status shows err, and returns the exit status for it.
func Status(err error) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*Exit](err)
	if !ok {
		exit = &Exit{Status: report.StatusSetupFailed, Err: err}
	}
	if exit.Err != nil {
		SayError(exit.Err)
	}
	return exit.Status
}

// Say writes one line for the user.
func Say(message string) { say(logrus.WarnLevel, message) }

// SayError writes one line about a failure of cordon's own.
func SayError(err error) { say(logrus.ErrorLevel, err.Error()) }

// say writes to stderr, and to the log as well if that is a file. A JSON log on stderr takes the line's place.
func say(level logrus.Level, message string) {
	log := logrus.StandardLogger()
	_, isJSON := log.Formatter.(*logrus.JSONFormatter)
	isFile := log.Out != os.Stderr
	if isFile || isJSON {
		log.Log(level, message)
	}
	if isFile || !isJSON {
		fmt.Fprintln(os.Stderr, "cordon: "+rawtext.Printable(message))
	}
}

// Show writes notices. With quiet, it writes only the warnings among them.
func Show(quiet bool, notices ...report.Notice) {
	for _, n := range notices {
		if !quiet || n.Level == report.Warning {
			Say(n.Text)
		}
	}
}

// PrintJSON writes a value to stdout. With an empty indent, that is one line.
func PrintJSON(value any, indent string) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// NewSession returns a session for a command that is to run in this process's place.
func NewSession() *foreground.Session {
	return &foreground.Session{Ignored: IgnoredSignals(), Say: Say}
}

// Quietness returns what reports whether a run is quiet: by its flag, or else by its policies. Those are
// read only once there is something to say.
func Quietness(request control.Request, flag bool) func() bool {
	return sync.OnceValue(func() bool {
		switch {
		case flag, request.Policy.Quiet != nil:
			return flag || *request.Policy.Quiet
		case request.Name != "":
			return named.IsQuiet(request.Name)
		default:
			return input.IsQuiet(request)
		}
	})
}

// Run runs a request in a session, shows its notices as they come, and returns its report.
func Run(session *foreground.Session, run supervisor.Runner, request control.Request, quiet bool) *report.Report {
	isQuiet := Quietness(request, quiet)
	session.Shows = func(n report.Notice) bool { return n.Level == report.Warning || !isQuiet() }
	rec := supervisor.NewRecorder(func(n report.Notice) { Show(isQuiet(), n) })
	progress := NewProgress("keeping a restore point (--no-undo keeps none)", time.Second)
	progress.Hidden = isQuiet
	rec.Progress = progress.Show
	err := session.Wrap(run)(context.Background(), supervisor.Command{Request: request}, rec)
	return rec.Finish(err)
}

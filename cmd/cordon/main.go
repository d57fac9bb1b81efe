// Reading the cgroup to size the scheduler would slow every stage of every start.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Cordon runs a command that nobody has reviewed, so that it can do its job in
// one directory and harm nothing else. It is also an OCI runtime.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/report"
)

func main() { end(run()) }

func run() int {
	defer offerHeadStart()()
	for _, play := range []func() (int, bool){playRole, playDialect, playPatcher} {
		if status, played := play(); played {
			return status
		}
	}
	return exitStatus(runApp(os.Args))
}

// exit ends cordon with a status, and with a message if err is set.
type exit struct {
	status int
	err    error
}

func (e *exit) Error() string { return fmt.Sprint(e.err) }

func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	end, ok := errors.AsType[*exit](err)
	if !ok {
		end = &exit{status: report.StatusSetupFailed, err: err}
	}
	if end.err != nil {
		say(logrus.ErrorLevel, end.err.Error())
	}
	return end.status
}

// say writes one line for the user, and the same to the log if that is a file.
func say(level logrus.Level, message string) {
	toStderr := logrus.StandardLogger().Out == os.Stderr
	_, asJSON := logrus.StandardLogger().Formatter.(*logrus.JSONFormatter)
	if !toStderr || asJSON {
		logrus.StandardLogger().Log(level, message)
	}
	if !toStderr || !asJSON {
		fmt.Fprintln(os.Stderr, "cordon: "+rawtext.Printable(message))
	}
}

// showNotices returns the function that shows a notice. With quiet, it shows only warnings.
func showNotices(quiet bool) func(report.Notice) {
	return func(n report.Notice) {
		if !quiet || n.Level == report.Warning {
			say(logrus.WarnLevel, n.Text)
		}
	}
}

func exitWith(result *report.Report) *exit { return &exit{status: result.ExitCode, err: result.Err()} }

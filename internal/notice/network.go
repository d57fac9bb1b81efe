package notice

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/report"
)

// Question is the prompt that asks a person about a host.
func Question(target string) string {
	return fmt.Sprintf("let the command connect to %s? [y]es, [a]lways in this workspace, [N]o: ", target)
}

// QuestionWaits is for a question that cannot be asked on the command's own terminal.
func QuestionWaits(target string) string {
	return fmt.Sprintf("the command waits to connect to %s; answer with `cordon ask` in another terminal", target)
}

// HostNotSaved says that an answer of "always" holds only for this run.
func HostNotSaved(target string, err error) report.Notice {
	text := fmt.Sprintf("%s was allowed for this run alone, since your policy could not be changed: %v", target, err)
	return report.Notice{Code: report.CodeNotWritten, Level: report.Warning, Text: text}
}

// EventsLost says that the file of --events is incomplete.
func EventsLost(err error) report.Notice {
	text := fmt.Sprintf("--events: not all were written: %v", err)
	return report.Notice{Code: report.CodeNotWritten, Level: report.Warning, Text: text}
}

package notice

import (
	"fmt"
	"strconv"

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
	return warning(report.CodeNotWritten,
		"%s was allowed for this run alone, since your policy could not be changed: %v", target, err)
}

// EventsLost says that the file of --events is incomplete.
func EventsLost(err error) report.Notice {
	return warning(report.CodeNotWritten,
		"--events: not all were written: %v", err)
}

// ServerUnpublished names a port that a command listens on. isFree says that the host could have the same number.
func ServerUnpublished(port uint16, isFree bool, reach Reach) report.Notice {
	value := strconv.Itoa(int(port))
	if !isFree {
		value = "0:" + value
	}
	return info(report.CodeServerUnpublished, "the host cannot reach the server on port %d; to allow it%s",
		port, reach.advice("--publish", value))
}

// PortChosen tells which of the host's ports was picked for one of the sandbox's.
func PortChosen(inside, host uint16) report.Notice {
	return warning(report.CodePortChosen, "port %d is published at localhost:%d", inside, host)
}

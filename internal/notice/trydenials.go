package notice

import (
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

// maxRepeated bounds, in bytes, a command line that a notice repeats.
const maxRepeated = 200

const toSeeTheCause = "to see whether cordon was the cause, "

// TryDenials follows a failure with line, which is the same command line with --denials. The line
// comes last, so that it can be copied. A long one gives way to AddDenials.
func TryDenials(line []string) report.Notice {
	quoted := shellword.Join(line)
	if len(quoted) > maxRepeated {
		return AddDenials()
	}
	return info(report.CodeTryDenials, toSeeTheCause+"run: %s", quoted)
}

// AddDenials is TryDenials for a command line that is not to be repeated.
func AddDenials() report.Notice {
	return info(report.CodeTryDenials, toSeeTheCause+"run it again with --denials among cordon's flags")
}

// UpWithDenials is TryDenials for a named sandbox, which can be watched only from its start.
func UpWithDenials(name string) report.Notice {
	return info(report.CodeTryDenials,
		toSeeTheCause+"run it again after `cordon down %s` and `cordon up %[1]s --denials`, with its other flags",
		shellword.Quote(name))
}

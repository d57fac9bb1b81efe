package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// withReportFile calls run, and writes its report to the file that --report names, if any.
// An error means that the file cannot be written, and then run is not called.
func (o *sandboxOptions) withReportFile(run func() *report.Report) (*report.Report, error) {
	if o.reportFile == "" {
		return run(), nil
	}
	dir, _ := control.Absolute(o.dir) // If the directory is gone, an absolute path still works, and the run says why.
	file, err := outfile.Reserve(paths.Anchor(o.reportFile, dir), o.checkOutputDir)
	if err != nil {
		return nil, fmt.Errorf("--report: %w", err)
	}
	result := run()
	if err := writeReport(file.Write, result); err != nil {
		// The command may have run, so the exit status stays its own.
		ui.SayError(fmt.Errorf("the report was not written: %w", err))
	}
	return result, nil
}

func writeReport(write func([]byte) error, result *report.Report) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return write(append(encoded, '\n'))
}

// finish is withReportFile for a subcommand that ends with that report.
func (o *sandboxOptions) finish(run func() *report.Report) error {
	result, err := o.withReportFile(run)
	if err != nil {
		return err
	}
	return ui.ExitWith(result)
}

// refuse ends a subcommand whose command line is wrong, with a report.
func (o *sandboxOptions) refuse(err error) error {
	return o.finish(func() *report.Report { return report.Failure(report.WithCode(report.CodeBadRequest, err)) })
}

// onUsageError has a report written even for a command line that did not parse.
func (o *sandboxOptions) onUsageError(args []string) cli.OnUsageErrorFunc {
	return func(c *cli.Context, err error, _ bool) error {
		o.reportFile = findReportFlag(args)
		return o.refuse(flags.UsageError(err, "cordon "+c.Command.Name, c.Command.Flags))
	}
}

// findReportFlag returns the value of the last --report on a command line that did not parse.
func findReportFlag(args []string) (path string) {
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		if value, found := strings.CutPrefix(args[i], "--report="); found {
			path = value
		} else if args[i] == "--report" && i+1 < len(args) && args[i+1] != "--" {
			path = args[i+1]
		}
	}
	return path
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/internal/prepared"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

type sandboxOptions struct {
	policyOptions
	logs                       *logOptions
	report, embedded, prepared string
	// subcommand is how the command line starts, for an example.
	verb                      string
	quiet, printSpec, denials bool
}

func sandboxCommand(logs *logOptions, args []string) *cli.Command {
	o := &sandboxOptions{logs: logs}
	return &cli.Command{
		Name:      "sandbox",
		Usage:     "run one command in a fresh sandbox (the default verb)",
		UsageText: "cordon [sandbox] [FLAGS] -- COMMAND [ARG...]",
		Description: "The exit status is the command's own, or 128+N after signal N. Cordon's are 124 (timed out),\n" +
			"125 (it failed or refused), 126 (not executable) and 127 (not found).",
		HideHelpCommand: true,
		Flags: slices.Concat(o.flags(), []cli.Flag{
			o.denialsFlag(),
			switchFlag("print-spec", "print what the backend would be given, and run nothing", &o.printSpec),
			hiddenFlag(prepared.Flag, &o.prepared),
		}, o.outputFlags()),
		OnUsageError: o.onUsageError(args),
		Action: func(c *cli.Context) error {
			if o.printSpec {
				return o.describe(c.Args().Slice())
			}
			return o.run(c.Args().Slice(), (*supervisor.Supervisor).Run)
		},
	}
}

func (o *sandboxOptions) embeddedFlag() cli.Flag {
	return hiddenFlag(embed.Flag, &o.embedded)
}

func (o *sandboxOptions) denialsFlag() cli.Flag {
	return switchFlag("denials", "list what the sandbox refuses, with the flags that would allow it", &o.denials)
}

// request is that of the policy's flags, with the others added.
func (o *sandboxOptions) request(args []string) (supervisor.Request, error) {
	request, err := o.policyOptions.request(args)
	request.Denials = o.denials
	if err != nil || o.prepared == "" {
		return request, err
	}
	request.Env = append([]string{}, os.Environ()...)
	order, err := prepared.Adopt(o.prepared)
	request.Policy, request.PolicyFiles = order.Policy.Merge(request.Policy), append(order.PolicyFiles, request.PolicyFiles...)
	return request, err
}

func (o *sandboxOptions) outputFlags() []cli.Flag {
	return append([]cli.Flag{
		valueFlag("report", "write how the run ended to `FILE`, as JSON", store(&o.report)),
		switchFlag("quiet", "keep notices off stderr", &o.quiet),
		o.embeddedFlag(),
	}, o.logs.flags()...)
}

// onUsageError writes the report, also of a command line that did not parse.
func (o *sandboxOptions) onUsageError(args []string) cli.OnUsageErrorFunc {
	return func(c *cli.Context, err error, _ bool) error {
		o.report = findReportFlag(args)
		return o.reported(func() *report.Report { return failure(usageError(err, "cordon "+c.Command.Name, c.Command.Flags)) })
	}
}

func (o *sandboxOptions) openLog() error {
	if log, err := filepath.Abs(o.logs.path); err == nil && o.logs.path != "" {
		if err := o.checkOutputDir(filepath.Dir(log)); err != nil {
			return fmt.Errorf("--log: %w", err)
		}
	}
	return o.logs.apply()
}

func (o *sandboxOptions) prepare(args []string) (supervisor.Request, error) {
	if err := o.openLog(); err != nil {
		return supervisor.Request{}, err
	}
	if len(args) == 0 {
		return supervisor.Request{}, fmt.Errorf("no command given; put it after --, as in `%s -- make test`", cmp.Or(o.verb, "cordon"))
	}
	return o.request(args)
}

func (o *sandboxOptions) describe(args []string) error {
	request, err := o.prepare(args)
	if err != nil {
		return err
	}
	p, description, err := supervisor.Describe(context.Background(), request)
	if err != nil {
		return err
	}
	if p.Limits.Timeout != 0 && !o.quiet {
		say(logrus.WarnLevel, "the timeout is not part of what is printed")
	}
	if !p.Routes.IsZero() && !o.quiet {
		say(logrus.WarnLevel, "the proxy and the ports are not part of what is printed")
	}
	_, err = os.Stdout.Write(description)
	return err
}

// A runner is a Supervisor's way to run a command.
type runner func(*supervisor.Supervisor, context.Context, supervisor.Request) *report.Report

func (o *sandboxOptions) run(args []string, run runner) error {
	if o.embedded != "" {
		return o.runEmbedded(args, run)
	}
	s := newSupervisor(o.quiet)
	defer s.PassOnInterrupt()
	return o.reported(func() *report.Report {
		request, err := o.prepare(args)
		if err != nil {
			return failure(err)
		}
		result := run(s, context.Background(), request)
		explainNotFound(result, args, os.Args)
		return result
	})
}

func newSupervisor(quiet bool) *supervisor.Supervisor {
	warn := func(notice string) { say(logrus.WarnLevel, notice) }
	s := &supervisor.Supervisor{Ignored: ignoredSignals(), Notify: warn, Warn: warn}
	if quiet {
		s.Notify = func(string) {}
	}
	return s
}

// reported calls run, writes its report if one was asked for, and ends with its status.
func (o *sandboxOptions) reported(run func() *report.Report) error {
	if o.report == "" {
		return exitWith(run())
	}
	// If the directory is gone, an absolute path still works and the run says why.
	dir, _ := o.workDir()
	file, err := outfile.Reserve(paths.Anchor(o.report, dir), o.checkOutputDir)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	result := run()
	encoded, err := json.Marshal(result)
	if err == nil {
		err = file.Write(append(encoded, '\n'))
	}
	if err != nil {
		// The command may have run, so the status stays the run's.
		say(logrus.ErrorLevel, "the report was not written: "+err.Error())
	}
	return exitWith(result)
}

func failure(err error) *report.Report {
	result := report.New()
	result.Fail(report.StatusSetupFailed, err)
	return result
}

func exitWith(result *report.Report) *exit {
	end := &exit{status: result.ExitCode}
	if result.Error != "" {
		end.err = errors.New(result.Error)
	}
	return end
}

// findReportFlag finds --report on a command line that did not parse.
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

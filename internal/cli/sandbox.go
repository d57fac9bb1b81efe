package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/inspect"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// sandboxOptions holds the flags of the subcommands that make a sandbox or run a command.
type sandboxOptions struct {
	policyOptions
	logs       *ui.LogOptions
	reportFile string
	eventsFile string
	prepared   string
	// quiet is nil unless the flag is given.
	quiet *bool
	// wholeAgent says that the command is that of the policy's agent.
	wholeAgent bool
}

func sandboxCommand(logs *ui.LogOptions, args []string) *cli.Command {
	o := &sandboxOptions{logs: logs}
	var printSpec bool
	return &cli.Command{
		Name:      "sandbox",
		Usage:     "run one command in a fresh sandbox (the default verb)",
		UsageText: "cordon [sandbox] [FLAGS] -- COMMAND [ARG...]",
		Description: "The exit status is the command's own, or 128+N after signal N. Cordon's are 124 (timed out),\n" +
			"125 (it failed or refused), 126 (not executable) and 127 (not found).",
		HideHelpCommand: true,
		Flags: slices.Concat(o.flags(), []cli.Flag{
			o.denialsFlag(),
			o.eventsFlag(),
			printSpecFlag(&printSpec),
			flags.Hidden(control.PreparedFlag, &o.prepared),
		}, o.outputFlags()),
		OnUsageError: o.onUsageError(args),
		Action: func(c *cli.Context) error {
			if printSpec {
				return o.printSpec(c.Args().Slice())
			}
			return o.run(supervisor.RunOnce, "", c.Args().Slice())
		},
	}
}

func printSpecFlag(target *bool) cli.Flag {
	return flags.Switch("print-spec", "print what the backend would be given, and run nothing", target)
}

func (o *sandboxOptions) denialsFlag() cli.Flag {
	return flags.Option("denials", "list all that the sandbox refuses, with the flags that would allow it",
		&o.policy.Denials)
}

func (o *sandboxOptions) outputFlags() []cli.Flag {
	return append([]cli.Flag{
		flags.Value("report", "write how the run ended to `FILE`, as JSON", flags.Store(&o.reportFile)),
		flags.Option("quiet", "keep all notices but warnings off stderr", &o.quiet),
	}, o.logs.Flags()...)
}

// run runs a command in this process's place, and returns its exit. name is that of its sandbox, if that is up.
func (o *sandboxOptions) run(run supervisor.Runner, name string, args []string) error {
	session := ui.NewSession()
	result, err := o.withReportFile(func() *report.Report {
		request, err := o.commandRequest(name, args)
		if err != nil {
			return report.Failure(err)
		}
		if name == "" && o.prepared == "" {
			run = named.Reachable(run)
		}
		result := ui.Run(session, run, request, false)
		if o.wholeAgent {
			if !ui.Quietness(request, false)() {
				showReceipt(result)
			}
			return result
		}
		if result.Code == report.CodeNotFound {
			result.SetError(explainNotFound(result.Err(), args, os.Args))
		}
		if o.wantsDenialsHint(session, result) && !ui.Quietness(request, false)() {
			hint := denialsHint(name, os.Args, args, len(o.policy.Env.Set)+len(o.policy.Net.Secrets) > 0)
			result.AddNotices(hint)
			ui.Show(false, hint)
		}
		return result
	})
	if err != nil {
		return err
	}
	session.PassOnInterrupt(result)
	return ui.ExitWith(result)
}

func (o *sandboxOptions) printSpec(args []string) error {
	request, err := o.commandRequest("", args)
	if err != nil {
		return err
	}
	description, notices, err := inspect.Describe(context.Background(), request)
	if err != nil {
		return err
	}
	ui.Show(input.IsQuiet(request), notices...)
	_, err = os.Stdout.Write(description)
	return err
}

// commandRequest opens the log, and returns the request to run args.
func (o *sandboxOptions) commandRequest(name string, args []string) (control.Request, error) {
	if err := o.openLog(); err != nil {
		return control.Request{}, err
	}
	if len(args) == 0 && !o.wholeAgent {
		example := "cordon"
		if name != "" {
			example = "cordon in NAME"
		}
		return control.Request{}, control.BadRequest(
			"no command given; put it after --, as in `%s -- make test`", example)
	}
	request, err := o.request(args)
	request.Name = name
	request.Policy.Quiet = cmp.Or(o.quiet, request.Policy.Quiet)
	return request, err
}

// request is that of the policy's flags, with the other flags added.
func (o *sandboxOptions) request(args []string) (control.Request, error) {
	request, err := o.policyOptions.request(args)
	if err != nil {
		return control.Request{}, err
	}
	request.WholeAgent = o.wholeAgent
	if o.prepared != "" {
		if request, err = adoptPrepared(request, o.prepared); err != nil {
			return request, err
		}
	}
	request.Events, err = o.openEvents(request.Dir)
	return request, err
}

func (o *sandboxOptions) openLog() error {
	if log, err := filepath.Abs(o.logs.Path); err == nil && o.logs.Path != "" {
		if err := o.checkOutputDir(filepath.Dir(log)); err != nil {
			return fmt.Errorf("--log: %w", err)
		}
	}
	return o.logs.Apply()
}

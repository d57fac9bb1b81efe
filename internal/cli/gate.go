package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/sandbox"
)

const agentsCategory = "for agents"

// gateOptions holds the flags that gate and serve share.
type gateOptions struct {
	policyOptions
	askOnFailure bool
	maxOutput    policy.Size
	// asked is the request of the flags, once options has made it.
	asked control.Request
	// These two are gate's alone.
	asJSON, quiet bool
}

func (o *gateOptions) flags() []cli.Flag {
	return append([]cli.Flag{
		flags.Value("approval",
			"decide by `MODE`: suggest (the default), auto-edit, full-auto, on-request, on-failure or never",
			flags.Parsed(&o.policy.Approval.Mode)),
		flags.Switch("ask-on-failure", "after a denial, offer a retry with just that permission, or outside",
			&o.askOnFailure),
		flags.Value("max-output", "keep `SIZE` of each stream, its head and its tail (default: 64KiB)",
			flags.Parsed(&o.maxOutput)),
	}, o.policyOptions.flags()...)
}

// options returns the gate's. If -C names a directory that is missing, that is returned apart from them.
func (o *gateOptions) options() (options approval.Options, missingDir string, err error) {
	request, err := o.request(nil)
	if err != nil {
		return options, "", err
	}
	if _, err := os.Stat(request.Dir); errors.Is(err, os.ErrNotExist) {
		missingDir = request.Dir
		request.Dir = ""
	}
	o.asked = request
	binary, err := os.Executable()
	return approval.Options{
		Policy: request.Policy, PolicyFiles: request.PolicyFiles, Dir: request.Dir, Binary: binary,
		AskOnFailure: o.askOnFailure, MaxOutput: int(min(o.maxOutput, 1<<30)),
	}, missingDir, err
}

func gateCommand() *cli.Command {
	o := &gateOptions{}
	var check bool
	return &cli.Command{
		Name:            "gate",
		Category:        agentsCategory,
		Usage:           "decide on a command, ask on the terminal if need be, and run it in a sandbox",
		UsageText:       "cordon gate [--approval MODE] [--check] [--json] [FLAGS] -- COMMAND [ARG...]",
		Description:     "The exit statuses are those of `cordon sandbox`. One that is refused has 125.",
		HideHelpCommand: true,
		Flags: slices.Concat([]cli.Flag{
			flags.Switch("check", "print the decision as JSON, and run nothing", &check),
			flags.Switch("json", "print the result as JSON, in place of the command's output", &o.asJSON),
			flags.Switch("quiet", "keep all notices but warnings off stderr", &o.quiet),
		}, o.flags()),
		OnUsageError: flags.OnUsageError,
		Action: func(c *cli.Context) error {
			request := approval.Request{Args: c.Args().Slice(), Stdin: os.Stdin}
			switch {
			case len(request.Args) == 0:
				return errors.New("no command given; put it after --, as in `cordon gate -- make test`")
			case check:
				return o.check(request)
			default:
				return o.run(request)
			}
		},
	}
}

// open leaves a missing working directory to the gate, which falls back from it.
func (o *gateOptions) open(ctx context.Context, request *approval.Request) (*approval.Gate, error) {
	options, missingDir, err := o.options()
	if err != nil {
		return nil, err
	}
	options.Ask = approval.AskOnTerminal
	request.Dir = missingDir
	return approval.New(ctx, options)
}

func (o *gateOptions) check(request approval.Request) error {
	gate, err := o.open(context.Background(), &request)
	if err != nil {
		return withoutPrefix(err)
	}
	verdict, err := gate.Check(context.Background(), request)
	if err != nil {
		return withoutPrefix(err)
	}
	return ui.PrintJSON(verdict, "")
}

func (o *gateOptions) run(request approval.Request) error {
	ctx := untilSignal()
	if !o.asJSON {
		request.Stdout, request.Stderr = os.Stdout, os.Stderr
	}
	var result approval.Result
	gate, err := o.open(ctx, &request)
	if err == nil {
		result, err = gate.Run(ctx, request)
	}
	if ctx.Err() != nil {
		result = approval.Result{Denials: []report.Denial{}, Notices: []string{}}
		result.Metadata.ExitCode = report.StatusSignalBase + int(supervisor.Interruption(ctx).Signal)
	} else if err != nil {
		result = approval.Failure(err)
	}
	ui.Show(o.asJSON || ui.Quietness(o.asked, o.quiet)(), result.NoticeDetails...)
	exit := &ui.Exit{Status: result.Metadata.ExitCode}
	if result.Metadata.Error != "" {
		exit.Err = fmt.Errorf("%s: %s", result.Metadata.Error, result.Metadata.Reason)
	} else if result.Message != "" && !o.asJSON {
		exit.Err = errors.New("no retry: " + result.Message)
	}
	if o.asJSON {
		exit.Err = errors.Join(exit.Err, ui.PrintJSON(result, ""))
	}
	return exit
}

// withoutPrefix drops the name that a sandbox.SetupError puts before its cause, since main adds that too.
func withoutPrefix(err error) error {
	if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
		return setup.Err
	}
	return err
}

// untilSignal returns a context that SIGINT, SIGTERM or SIGHUP ends, with a supervisor.Interrupted as its cause.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, number := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(number) {
			signal.Notify(signals, number)
		}
	}
	go func() { cancel(supervisor.Interrupted{Signal: (<-signals).(syscall.Signal)}) }()
	return ctx
}

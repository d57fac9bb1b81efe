package main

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
}

func (o *gateOptions) flags() []cli.Flag {
	return append([]cli.Flag{
		valueFlag("approval", "decide by `MODE`: suggest (the default), auto-edit, full-auto, on-request, on-failure or never", parsed(o.policy.Approval.Mode.UnmarshalText)),
		switchFlag("ask-on-failure", "after a denial, offer a retry with just that permission, or outside", &o.askOnFailure),
		valueFlag("max-output", "keep `SIZE` of each stream, its head and its tail (default: 64KiB)", parsed(o.maxOutput.UnmarshalText)),
	}, o.policyOptions.flags()...)
}

// options leaves out a directory that -C names and that is missing, and returns it apart.
func (o *gateOptions) options() (options approval.Options, missingDir string, err error) {
	request, err := o.request(nil)
	if err != nil {
		return options, "", err
	}
	if _, err := os.Stat(request.Dir); errors.Is(err, os.ErrNotExist) {
		missingDir, request.Dir = request.Dir, ""
	}
	binary, err := os.Executable()
	return approval.Options{
		Policy: request.Policy, PolicyFiles: request.PolicyFiles, Dir: request.Dir, Binary: binary,
		AskOnFailure: o.askOnFailure, MaxOutput: int(min(o.maxOutput, 1<<30)),
	}, missingDir, err
}

func gateCommand() *cli.Command {
	o := &gateOptions{}
	var check, asJSON, quiet bool
	return &cli.Command{
		Name:            "gate",
		Category:        agentsCategory,
		Usage:           "decide on a command, ask on the terminal if need be, and run it in a sandbox",
		UsageText:       "cordon gate [--approval MODE] [--check] [--json] [FLAGS] -- COMMAND [ARG...]",
		Description:     "The exit statuses are those of `cordon sandbox`. One that is refused has 125.",
		HideHelpCommand: true,
		Flags: slices.Concat([]cli.Flag{
			switchFlag("check", "print the decision as JSON, and run nothing", &check),
			switchFlag("json", "print the result as JSON, in place of the command's output", &asJSON),
			switchFlag("quiet", "keep notices off stderr", &quiet),
		}, o.flags()),
		OnUsageError: onUsageError,
		Action: func(c *cli.Context) error {
			request := approval.Request{Args: c.Args().Slice(), Stdin: os.Stdin}
			switch {
			case len(request.Args) == 0:
				return errors.New("no command given; put it after --, as in `cordon gate -- make test`")
			case check:
				return o.check(request)
			default:
				return o.run(request, asJSON, quiet)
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
	options.Ask, request.Dir = approval.AskOnTerminal, missingDir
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
	return printJSON(verdict, "")
}

func (o *gateOptions) run(request approval.Request, asJSON, quiet bool) error {
	ctx, caught := untilSignal()
	if !asJSON {
		request.Stdout, request.Stderr = os.Stdout, os.Stderr
	}
	var result approval.Result
	gate, err := o.open(ctx, &request)
	if err == nil {
		result, err = gate.Run(ctx, request)
	}
	if number := caught(); number != 0 {
		result = approval.Result{Denials: []report.Denial{}, Notices: []string{}}
		result.Metadata.ExitCode = report.StatusSignalBase + int(number)
	} else if err != nil {
		result = approval.Failure(err)
	}
	for _, n := range result.NoticeDetails {
		showNotices(asJSON || quiet)(n)
	}
	end := &exit{status: result.Metadata.ExitCode}
	if result.Metadata.Error != "" {
		end.err = fmt.Errorf("%s: %s", result.Metadata.Error, result.Metadata.Reason)
	} else if result.Message != "" && !asJSON {
		end.err = errors.New("no retry: " + result.Message)
	}
	if asJSON {
		end.err = errors.Join(end.err, printJSON(result, ""))
	}
	return end
}

// untilSignal returns a context that a signal ends, and a way to learn which.
func untilSignal() (context.Context, func() syscall.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
	signals, caught := make(chan os.Signal, 1), make(chan syscall.Signal, 1)
	for _, number := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(number) {
			signal.Notify(signals, number)
		}
	}
	go func() {
		caught <- (<-signals).(syscall.Signal)
		cancel()
	}()
	return ctx, func() (number syscall.Signal) {
		if len(caught) > 0 {
			number = <-caught
		}
		return number
	}
}

// withoutPrefix drops the name that a sandbox.SetupError puts before its cause, since main adds that too.
func withoutPrefix(err error) error {
	if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
		return setup.Err
	}
	return err
}

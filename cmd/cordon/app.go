package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
)

// A frontEnd is the command line's parser, with the flags that subcommands share.
type frontEnd struct {
	*cli.App
	logs *logOptions
	oci  *ociOptions
}

// newFrontEnd has no subcommands yet.
func newFrontEnd() frontEnd {
	logs := &logOptions{}
	oci := &ociOptions{logs: logs}
	cli.VersionPrinter = printVersion
	return frontEnd{logs: logs, oci: oci, App: &cli.App{
		Name:  "cordon",
		Usage: "run a command so that it can work in one folder and harm nothing else",
		UsageText: "cordon [FLAGS] -- COMMAND [ARG...]    the flags are in `cordon sandbox --help`\n" +
			"cordon VERB ...",
		Version:      buildinfo.Version,
		Flags:        append(logs.flags(), oci.flags()...),
		Action:       unknownVerb,
		OnUsageError: onUsageError,
		// Errors go back to main, which alone exits.
		ExitErrHandler: func(*cli.Context, error) {},
	}}
}

func (f frontEnd) allVerbs(args []string) []*cli.Command {
	return append([]*cli.Command{
		sandboxCommand(f.logs, args), explainCommand(), doctorCommand(), cacheCommand(), changesCommand(),
		upCommand(f.logs, args), inCommand(f.logs, args), allowCommand(), downCommand(), statusCommand(),
		gateCommand(), serveCommand(), controlCommand(f.logs), prepareCommand(), codexConfigCommand(),
	}, ociCommands(f.oci)...)
}

func (f frontEnd) likeliestVerb(args []string) *cli.Command {
	if len(args) > 1 && args[1] == inName {
		return inCommand(f.logs, args)
	}
	if len(args) > 1 && args[1] == "control" {
		return controlCommand(f.logs)
	}
	return sandboxCommand(f.logs, args)
}

func runApp(args []string) error {
	if err := refuseReleasedAPI(args); err != nil {
		return err
	}
	app := newFrontEnd()
	// A start does not pay for setting up the subcommands that it does not need.
	var arranged []string
	var verb *cli.Command
	for _, verbs := range []func() []*cli.Command{
		func() []*cli.Command { return []*cli.Command{app.likeliestVerb(args)} },
		func() []*cli.Command { return ociCommands(app.oci) },
		func() []*cli.Command { return app.allVerbs(args) },
	} {
		app.Commands = verbs()
		if arranged, verb = arrange(app.App, args); verb != nil {
			break
		}
	}
	err := app.Run(arranged)
	if _, hasStatus := errors.AsType[*exit](err); err != nil && !hasStatus && verb != nil && verb.Category == ociCategory {
		return &exit{status: statusOCIFailed, err: err}
	}
	return err
}

func printVersion(c *cli.Context) {
	fmt.Fprintf(c.App.Writer, "cordon version %s\ncommit: %s\nspec: %s\ngo: %s\n%s%d\n",
		buildinfo.Version, buildinfo.Commit(), rspec.Version, runtime.Version(), buildinfo.APILabel, buildinfo.APILevel)
	if version := libseccompVersion(); version != "" {
		fmt.Fprintln(c.App.Writer, "libseccomp:", version)
	}
}

func printJSON[T any](value T, indent string) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

package cli

import (
	"fmt"
	"runtime"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/oci"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
)

// An app is the command line's parser, with the flags that may stand before any subcommand.
type app struct {
	*cli.App
	logs *ui.LogOptions
	oci  *oci.Options
}

// newApp returns one that has no subcommands yet.
func newApp() app {
	logs := &ui.LogOptions{}
	ociOptions := oci.NewOptions(logs)
	cli.VersionPrinter = printVersion
	return app{logs: logs, oci: ociOptions, App: &cli.App{
		Name:  "cordon",
		Usage: "run a command so that it can work in one folder and harm nothing else",
		UsageText: "cordon [FLAGS] -- COMMAND [ARG...]    the flags are in `cordon sandbox --help`\n" +
			"cordon VERB ...",
		Version:      buildinfo.Version,
		Flags:        append(logs.Flags(), ociOptions.Flags()...),
		Action:       unknownSubcommand,
		OnUsageError: flags.OnUsageError,
		// Errors go back to Main, since only package main exits.
		ExitErrHandler: func(*cli.Context, error) {},
	}}
}

func (a app) allSubcommands(args []string) []*cli.Command {
	return append([]*cli.Command{
		sandboxCommand(a.logs, args), undoCommand(args), logCommand(), askCommand(), explainCommand(),
		doctorCommand(), cacheCommand(), changesCommand(),
		upCommand(a.logs, args), inCommand(a.logs, args), allowCommand(), downCommand(), statusCommand(),
		gateCommand(), serveCommand(), controlCommand(a.logs), prepareCommand(), codexConfigCommand(),
		setupCommand(),
	}, a.oci.Commands()...)
}

// likelySubcommand returns the one that args probably name, among those that start a command.
func (a app) likelySubcommand(args []string) *cli.Command {
	switch {
	case len(args) > 1 && args[1] == inName:
		return inCommand(a.logs, args)
	case len(args) > 1 && args[1] == controlName:
		return controlCommand(a.logs)
	default:
		return sandboxCommand(a.logs, args)
	}
}

func runApp(args []string) error {
	if err := refuseReleasedAPI(args); err != nil {
		return err
	}
	// Setting up a subcommand takes time, so those that start a command are tried first.
	a := newApp()
	a.Commands = []*cli.Command{a.likelySubcommand(args)}
	arranged, subcommand := arrange(a.App, args)
	if subcommand == nil {
		a.Commands = a.oci.Commands()
		arranged, subcommand = arrange(a.App, args)
	}
	if subcommand == nil {
		a.Commands = a.allSubcommands(args)
		arranged, subcommand = arrange(a.App, args)
	}
	err := a.Run(arranged)
	if subcommand != nil && subcommand.Category == oci.Category {
		return oci.WithStatus(err)
	}
	return err
}

func printVersion(c *cli.Context) {
	fmt.Fprintf(c.App.Writer, "cordon version %s\ncommit: %s\nspec: %s\ngo: %s\n%s%d\n",
		buildinfo.Version, buildinfo.Commit(), rspec.Version, runtime.Version(), buildinfo.APILabel, buildinfo.APILevel)
	if version := oci.LibseccompVersion(); version != "" {
		fmt.Fprintln(c.App.Writer, "libseccomp:", version)
	}
}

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
		Name:                  "cordon",
		Usage:                 "run a command so that it can work in one folder and harm nothing else",
		CustomAppHelpTemplate: helpTemplate,
		Version:               buildinfo.Version,
		Flags:                 append(logs.Flags(), ociOptions.Flags()...),
		Action:                unknownSubcommand,
		OnUsageError:          flags.OnUsageError,
		// Errors go back to Main, since only package main exits.
		ExitErrHandler: func(*cli.Context, error) {},
	}}
}

func (a app) allSubcommands(args []string) []*cli.Command {
	return withExamples("", append([]*cli.Command{
		sandboxCommand(a.logs, args), agentCommand(a.logs, args), undoCommand(args), logCommand(), askCommand(),
		explainCommand(), doctorCommand(), cacheCommand(), changesCommand(),
		upCommand(a.logs, args), inCommand(a.logs, args), allowCommand(), downCommand(), statusCommand(),
		gateCommand(), serveCommand(), controlCommand(a.logs), prepareCommand(), codexConfigCommand(),
		setupCommand(),
	}, a.oci.Commands()...))
}

func runApp(args []string) error {
	if err := refuseReleasedAPI(args); err != nil {
		return err
	}
	a := newApp()
	a.Commands = a.allSubcommands(args)
	arranged, subcommand := arrange(a.App, args)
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

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/buildinfo"
)

func runApp(args []string) error {
	logs := &logOptions{}
	oci := &ociOptions{logs: logs}
	app := &cli.App{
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
	}
	cli.VersionPrinter = printVersion
	// A command's start does not pay for setting up the other verbs.
	if len(args) > 1 && args[1] == inVerb {
		app.Commands = []*cli.Command{inCommand(logs, args)}
	} else {
		app.Commands = []*cli.Command{sandboxCommand(logs, args)}
	}
	arranged, verb := arrange(app, args)
	if verb == nil {
		app.Commands = slices.Concat(app.Commands, []*cli.Command{
			explainCommand(), doctorCommand(), cacheCommand(), changesCommand(),
			upCommand(logs, args), inCommand(logs, args), allowCommand(), downCommand(), statusCommand(), gateCommand(), serveCommand(),
			prepareCommand(), codexConfigCommand(),
		}, ociCommands(oci))
		arranged, verb = arrange(app, args)
	}
	err := app.Run(arranged)
	if _, hasStatus := errors.AsType[*exit](err); err != nil && !hasStatus && verb != nil && verb.Category == ociCategory {
		return &exit{status: statusOCIFailed, err: err}
	}
	return err
}

func unknownVerb(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	return fmt.Errorf("%q is not a verb of cordon; to run it in a sandbox, put -- before it", c.Args().First())
}

func printVersion(c *cli.Context) {
	fmt.Fprintf(c.App.Writer, "cordon version %s\nspec: %s\ngo: %s\n%s%d\n",
		buildinfo.Version, rspec.Version, runtime.Version(), buildinfo.APILabel, buildinfo.APILevel)
	if version := libseccompVersion(); version != "" {
		fmt.Fprintln(c.App.Writer, "libseccomp:", version)
	}
}

func printJSON[T any](value T, indent string) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/buildinfo"
)

func runApp(args []string) error {
	logs := &logOptions{}
	app := &cli.App{
		Name:  "cordon",
		Usage: "run a command so that it can work in one folder and harm nothing else",
		UsageText: "cordon [FLAGS] -- COMMAND [ARG...]    the flags are in `cordon sandbox --help`\n" +
			"cordon VERB ...",
		Version:  buildinfo.Version,
		Flags:    logs.flags(),
		Commands: []*cli.Command{sandboxCommand(logs, args), runCommand(logs)},
		Action:   unknownVerb,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return usageError(err, "cordon")
		},
		// Errors go back to main, which alone exits.
		ExitErrHandler: func(*cli.Context, error) {},
	}
	cli.VersionPrinter = printVersion
	return app.Run(withDefaultVerb(args, app.Flags))
}

// withDefaultVerb puts "sandbox" where a flag of its own, or "--", stands in
// the verb's place.
func withDefaultVerb(args []string, global []cli.Flag) []string {
	global = append(slices.Clone(global), cli.HelpFlag, cli.VersionFlag)
	for i := 1; i < len(args) && strings.HasPrefix(args[i], "-"); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		known := slices.IndexFunc(global, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
		if known < 0 {
			return slices.Insert(slices.Clone(args), i, "sandbox")
		}
		if global[known].(cli.DocGenerationFlag).TakesValue() && !hasValue {
			i++
		}
	}
	return args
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
}

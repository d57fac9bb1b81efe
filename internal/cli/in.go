package cli

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/named"
)

const inName = "in"

func inCommand(logs *ui.LogOptions, args []string) *cli.Command {
	o := &sandboxOptions{logs: logs}
	return &cli.Command{
		Name:      inName,
		Category:  namedCategory,
		Usage:     "run a command in a sandbox that is up",
		UsageText: "cordon in NAME [FLAGS] -- COMMAND [ARG...]",
		Description: "The command gets this folder, these streams and this environment, less its secrets. " +
			"What it leaves in\nthe background goes on. The exit statuses are those of `cordon sandbox`.",
		HideHelpCommand: true,
		Flags:           slices.Concat(o.pick("cwd", "env", "pass-env", "timeout"), o.outputFlags()),
		OnUsageError: func(c *cli.Context, err error, sub bool) error {
			return o.onUsageError(args)(c, o.explainFixed(err), sub)
		},
		Action: func(c *cli.Context) error {
			name := c.Args().First()
			if name == "" {
				return o.refuse(errors.New(
					"no sandbox named; its name comes first, as in `cordon in NAME -- make test`"))
			}
			return o.run(named.Enter, name, c.Args().Tail())
		},
	}
}

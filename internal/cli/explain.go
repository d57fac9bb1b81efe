package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/inspect"
)

func explainCommand() *cli.Command {
	o := &sandboxOptions{}
	var asJSON bool
	return &cli.Command{
		Name:            "explain",
		Usage:           "show what a sandbox would allow, or which rule decides each PATH",
		UsageText:       "cordon explain [FLAGS] [PATH...]",
		Args:            true,
		HideHelpCommand: true,
		Flags:           append(o.flags(), flags.Switch("json", "print JSON", &asJSON)),
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			request, err := o.request(c.Args().Slice())
			if err != nil {
				return err
			}
			explanation, err := inspect.Explain(c.Context, request)
			if err != nil {
				return err
			}
			if asJSON {
				return ui.PrintJSON(explanation, "  ")
			}
			return explanation.Write(os.Stdout)
		},
	}
}

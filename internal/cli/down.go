package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/named"
)

func downCommand() *cli.Command {
	return &cli.Command{
		Name:            "down",
		Category:        namedCategory,
		Usage:           "end a sandbox: its processes get TERM, and KILL two seconds later",
		UsageText:       "cordon down NAME",
		HideHelpCommand: true,
		Args:            true,
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			name, err := oneName(c)
			if err != nil {
				return err
			}
			notices, err := named.Down(name)
			ui.Show(false, notices...)
			return err
		},
	}
}

package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/specs"
)

func runCommand(logs *logOptions) *cli.Command {
	return &cli.Command{
		Name:            "run",
		Usage:           "run a spec that --print-spec printed",
		UsageText:       "cordon run SPEC.json",
		HideHelpCommand: true,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return usageError(err, "cordon run")
		},
		Action: func(c *cli.Context) error {
			if err := logs.apply(); err != nil {
				return err
			}
			if c.NArg() != 1 {
				return errors.New("run takes one spec file")
			}
			spec, err := specs.Load(c.Args().First())
			if err != nil {
				return fmt.Errorf("run: %w", err)
			}
			return exitWith(newSupervisor(false).RunSpec(c.Context, spec))
		},
	}
}

//go:build cgo

package oci

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func psCommand() subcommand {
	var asJSON bool
	return subcommand{
		name:      "ps",
		usage:     "list a container's processes",
		argsUsage: "ID [OPTIONS OF PS]",
		minArgs:   1,
		maxArgs:   -1,
		flags:     []cli.Flag{formatFlag(&asJSON)},
		do: func(r ociruntime.Runtime, args cli.Args) error {
			if asJSON {
				pids, err := r.Pids(args.First())
				if err != nil {
					return err
				}
				return ui.PrintJSON(pids, "")
			}
			table, err := r.ProcessTable(args.First(), args.Tail())
			fmt.Print(table)
			return err
		},
	}
}

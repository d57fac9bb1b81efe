//go:build cgo

package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func psVerb() verb {
	var asJSON bool
	return verb{
		name: "ps", usage: "list a container's processes", argsUsage: "ID [OPTIONS OF PS]", minArgs: 1, maxArgs: -1,
		flags: []cli.Flag{formatFlag(&asJSON)},
		do: func(r ociruntime.Runtime, args cli.Args) error {
			if asJSON {
				pids, err := r.Pids(args.First())
				if err != nil {
					return err
				}
				return printJSON(pids, "")
			}
			table, err := r.ProcessTable(args.First(), args.Tail())
			fmt.Print(table)
			return err
		},
	}
}

//go:build cgo

package oci

import (
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func listCommand() subcommand {
	var asJSON, quiet bool
	return subcommand{
		name:  "list",
		usage: "list the containers",
		flags: []cli.Flag{formatFlag(&asJSON), flags.Switch("quiet", "print just the ids", &quiet, "q")},
		do: func(r ociruntime.Runtime, _ cli.Args) error {
			states, err := r.List()
			switch {
			case err != nil:
				return err
			case quiet:
				for _, state := range states {
					fmt.Println(state.ID)
				}
				return nil
			case asJSON:
				return ui.PrintJSON(states, "")
			default:
				return printContainers(states)
			}
		},
	}
}

func printContainers(states []ociruntime.State) error {
	table := tabwriter.NewWriter(os.Stdout, 12, 1, 3, ' ', 0)
	fmt.Fprintln(table, "ID\tPID\tSTATUS\tBUNDLE\tCREATED\tOWNER")
	for _, s := range states {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n",
			s.ID, s.Pid, s.Status, rawtext.Printable(s.Bundle), s.Created.Format(time.RFC3339Nano), s.Owner)
	}
	return table.Flush()
}

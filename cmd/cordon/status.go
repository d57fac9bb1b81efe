package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/policy"
)

func statusCommand() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:            "status",
		Category:        namedCategory,
		Usage:           "list the sandboxes that are up",
		UsageText:       "cordon status [--json]",
		HideHelpCommand: true,
		Args:            true,
		Flags:           []cli.Flag{switchFlag("json", "print JSON", &asJSON)},
		OnUsageError:    onUsageError,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("status takes no name; it lists every sandbox")
			}
			up, ended, err := named.List()
			if err := tell(ended, err); err != nil {
				return err
			}
			if asJSON {
				return printJSON(append([]control.SandboxInfo{}, up...), "  ")
			}
			return printStatus(up)
		},
	}
}

func printStatus(up []control.SandboxInfo) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tUP\tBACKEND\tWORKSPACE\tNETWORK")
	for _, info := range up {
		age := time.Since(info.Started).Truncate(time.Second).String()
		if info.Started.IsZero() {
			age = "?"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", info.Name, age, rawtext.Printable(cmp.Or(info.Backend, "?")), rawtext.Printable(info.Workspace), rawtext.Printable(describeNet(info.Net)))
	}
	return table.Flush()
}

func describeNet(net policy.Net) string {
	var parts []string
	for _, port := range net.Publish {
		parts = append(parts, fmt.Sprintf("publish %d:%d", port.Host, port.Inside))
	}
	for _, port := range net.Forward {
		parts = append(parts, fmt.Sprintf("forward %d", port))
	}
	const most = 5
	parts = append(parts, rawtext.Convert[string](net.AllowHosts)...)
	if extra := len(parts) - most; extra > 0 {
		parts = append(parts[:most], fmt.Sprintf("and %d more", extra))
	}
	return cmp.Or(strings.Join(parts, ", "), string(net.Mode), string(policy.NetNone))
}

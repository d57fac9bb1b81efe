package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/policy"
)

func statusCommand() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:            "status",
		Category:        namedCategory,
		Usage:           "list the sandboxes that run, with their ports and processes",
		UsageText:       "cordon status [--json]",
		HideHelpCommand: true,
		Args:            true,
		Flags:           []cli.Flag{flags.Switch("json", "print JSON", &asJSON)},
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("status takes no name; it lists every sandbox")
			}
			up, ended, err := named.Status()
			ui.Show(false, ended...)
			if err != nil {
				return err
			}
			if asJSON {
				return ui.PrintJSON(append([]control.SandboxInfo{}, up...), "  ")
			}
			return printStatus(up)
		},
	}
}

func printStatus(up []control.SandboxInfo) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tUP\tBACKEND\tWORKSPACE\tNETWORK\tLISTENING\tPROCESSES")
	for _, info := range up {
		age := time.Since(info.Started).Truncate(time.Second).String()
		if info.Started.IsZero() {
			age = "?"
		}
		printRow(table, info.Name, age, cmp.Or(info.Backend, "?"), info.Workspace, describeNet(info.Net),
			describePorts(info.Ports), describeProcesses(info.Processes))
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
	parts = append(parts, rawtext.Convert[string](net.AllowHosts)...)
	parts = slices.Concat(parts, rawtext.Convert[string](net.Secrets), rawtext.Convert[string](net.AllowRequests),
		rawtext.Convert[string](net.AllowPush))
	return cmp.Or(joinFew(parts), string(net.Mode), string(policy.NetNone))
}

func describePorts(ports []control.Port) string {
	var parts []string
	for _, port := range ports {
		if port.Listening {
			parts = append(parts, strconv.Itoa(int(port.Port)))
		}
	}
	return cmp.Or(joinFew(slices.Compact(parts)), "-")
}

func describeProcesses(processes []control.Process) string {
	var parts []string
	for _, p := range processes {
		parts = append(parts, fmt.Sprintf("%.20s[%d]", filepath.Base(p.Args[0]), p.PID))
	}
	return cmp.Or(joinFew(parts), "-")
}

func joinFew(parts []string) string {
	const most = 5
	if extra := len(parts) - most; extra > 0 {
		parts = append(parts[:most], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(parts, ", ")
}

// printRow writes one row of a table, with nothing in it that acts on a terminal.
func printRow(table *tabwriter.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = rawtext.Printable(cell)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

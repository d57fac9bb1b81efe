package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/internal/workspace/unidiff"
	"github.com/cordon-sandbox/cordon/report"
)

// A history is the log of the workspace that holds a directory.
type history struct {
	undo.Log
	// dir is the real path of that directory. workspace is empty if no run has had one around it.
	dir, workspace string
	holder         *hold.Holder
}

// findHistory also holds what the workspace's killed runs have left.
func findHistory(cwd string) (h history, err error) {
	h.holder = &hold.Holder{}
	dir, err := control.Absolute(cwd)
	if err != nil {
		return h, err
	}
	// A run may have deleted the directory.
	host := hostfs.Current(dir)
	if h.dir, err = host.RealPath(dir, dir); err != nil {
		return h, fmt.Errorf("%s: %w", dir, err)
	}
	if stateDir := host.StateDir(); stateDir != "" {
		h.holder.State = stateDir
		h.Log, h.workspace = undo.StoreIn(stateDir).LogAround(h.dir)
	}
	if h.workspace == "" {
		return h, nil
	}
	h.Log = h.With(h.holder)
	defer h.showHeld()
	return h, h.Recover(context.Background())
}

func (h history) showHeld() {
	_, notices := h.holder.Take()
	ui.Show(false, notices...)
}

func (h history) runs() ([]*undo.Run, error) {
	if h.workspace == "" {
		return nil, nil
	}
	return h.Runs(context.Background())
}

func (h history) relative(path string) string { return changes.Relative(path, h.workspace) }

type logOptions struct {
	policyOptions
	asJSON, asDiff bool
}

func logCommand() *cli.Command {
	o := &logOptions{}
	return &cli.Command{
		Name:            "log",
		Usage:           "list this workspace's runs, or what one of them changed and reached",
		UsageText:       "cordon log [--json] [--diff] [ID]",
		Description:     "Without an ID, --diff shows the newest run.",
		Args:            true,
		HideHelpCommand: true,
		OnUsageError:    flags.OnUsageError,
		Flags: append([]cli.Flag{
			flags.Switch("json", "print JSON", &o.asJSON),
			flags.Switch("diff", "print a run's changes as a patch", &o.asDiff),
		}, o.pick("cwd")...),
		Action: func(c *cli.Context) error { return o.show(c.Args().Slice()) },
	}
}

func (o *logOptions) show(args []string) error {
	if len(args) > 1 || o.asJSON && o.asDiff {
		return errors.New("log takes one ID at most, and either --json or --diff")
	}
	h, err := findHistory(o.dir)
	if err != nil {
		return err
	}
	runs, err := h.runs()
	if err != nil {
		return err
	}
	if len(args) == 0 && !o.asDiff {
		return o.listRuns(h, runs)
	}
	i := slices.IndexFunc(runs, func(r *undo.Run) bool {
		return len(args) == 0 && (r.HasChanges() || r.Err != nil) || len(args) > 0 && r.ID == args[0]
	})
	if i < 0 && len(args) == 0 {
		return o.listRuns(h, nil)
	}
	if i < 0 {
		return fmt.Errorf("this workspace has no run %.80q; `cordon log` lists them", args[0])
	}
	list, err := h.Changes(runs[i].ID)
	switch {
	case err != nil:
		return err
	case o.asDiff:
		return h.printDiff(list)
	case o.asJSON:
		return ui.PrintJSON(h.rows(list), "  ")
	default:
		return errors.Join(printChangeRows(h.rows(list)), printNetwork(runs[i].Network))
	}
}

func printNetwork(network *report.Network) error {
	if network == nil {
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, list := range [][]string{network.Reached, network.Refused, network.Secrets} {
		for _, entry := range list {
			printRow(table, [...]string{"reached", "refused", "secret"}[i], entry)
		}
	}
	return table.Flush()
}

// A runRow is a run as `log --json` prints it.
type runRow struct {
	report.Run
	Time    time.Time `json:"time"`
	Command []string  `json:"command"`
	// MoreCommands counts those that followed in a named sandbox.
	MoreCommands int `json:"more_commands,omitempty"`
	// Status is null if the command still runs, or if cordon was killed.
	Status  *int `json:"status"`
	Running bool `json:"running"`
	// Undoes holds the ids that an undo took back.
	Undoes  []string        `json:"undoes,omitempty"`
	Error   string          `json:"error,omitempty"`
	Network *report.Network `json:"network,omitempty"`
}

func (o *logOptions) listRuns(h history, runs []*undo.Run) error {
	if o.asJSON {
		rows := []runRow{}
		for _, r := range runs {
			row := runRow{
				Run: r.Run, Time: r.Began, Command: append([]string{}, rawtext.Convert[string](r.Command)...),
				MoreCommands: r.MoreCommands, Status: r.Status, Running: r.Running, Undoes: r.Undoes,
				Network: r.Network,
			}
			if r.Err != nil {
				row.Error = r.Err.Error()
			}
			rows = append(rows, row)
		}
		return ui.PrintJSON(rows, "  ")
	}
	if len(runs) == 0 {
		ui.Say("no run has changed anything in " + cmp.Or(h.workspace, h.dir))
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tTIME\tSTATUS\tCHANGES\tCOMMAND")
	for _, r := range runs {
		printRow(table, r.ID, r.Began.Local().Format(time.DateTime), statusOf(r), summarise(r.Run), commandOf(r))
	}
	return table.Flush()
}

func statusOf(r *undo.Run) string {
	switch {
	case r.Err != nil:
		return "damaged"
	case r.Running:
		return "running"
	case r.Status == nil:
		return "unknown"
	default:
		return fmt.Sprint(*r.Status)
	}
}

func summarise(counts report.Run) string {
	var parts []string
	for i, count := range []int{counts.Added, counts.Changed, counts.Deleted, counts.Git} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", [...]string{"added", "changed", "deleted", "in .git"}[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func commandOf(r *undo.Run) string {
	const longest = 100
	line := shellword.Join(rawtext.Convert[string](r.Command))
	if utf8.RuneCountInString(line) > longest {
		line = fmt.Sprintf("%.*s…", longest, line)
	}
	if r.MoreCommands > 0 {
		line += fmt.Sprintf(" (and %d more)", r.MoreCommands)
	}
	return line
}

func (h history) rows(list []tree.Change) []changeRow {
	rows := []changeRow{}
	for _, c := range list {
		rows = append(rows, newChangeRow(h.relative(string(c.Path)), undo.Kind(c), cmp.Or(c.After, c.Before).Type))
	}
	return rows
}

func (h history) printDiff(list []tree.Change) error {
	side := func(n *tree.Node) unidiff.Side {
		return unidiff.Side{Node: n, Open: func() (*os.File, error) { return h.Open(n) }}
	}
	holdsChanges := map[string]bool{}
	for _, c := range list {
		holdsChanges[paths.Parent(string(c.Path))] = true
	}
	printer := unidiff.NewPrinter(os.Stdout, terminal.Is(os.Stdout))
	for _, c := range list {
		name := filepath.ToSlash(h.relative(string(c.Path)))
		printer.Print(name, undo.Kind(c), side(c.Before), side(c.After), !holdsChanges[string(c.Path)])
	}
	return printer.Flush()
}

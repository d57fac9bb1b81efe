package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
)

type undoOptions struct {
	policyOptions
	undo.Request
}

func undoCommand(args []string) *cli.Command {
	o := &undoOptions{}
	return &cli.Command{
		Name:      "undo",
		Usage:     "take back the newest run that changed something, and the one before it when repeated",
		UsageText: "cordon undo [--to ID] [--dry-run] [--force] [PATH...]",
		Description: "With a PATH, only what lies at or beneath it is taken back. An undo is logged like a run,\n" +
			"so --to its own id takes it back.",
		Args:            true,
		HideHelpCommand: true,
		OnUsageError:    flags.OnUsageError,
		Flags: append([]cli.Flag{
			flags.Value("to", "take back every run since the one with this `ID`, and that one too", flags.Store(&o.To)),
			flags.Switch("dry-run", "list what would change, and change nothing", &o.DryRun),
			flags.Switch("force", "go on although files have changed since; those can be had back too", &o.Force),
		}, o.pick("cwd")...),
		Action: func(c *cli.Context) error {
			o.Command = append([]string{"cordon"}, args[min(1, len(args)):]...)
			return o.undo(c.Args().Slice(), c.IsSet("to"))
		},
	}
}

func (o *undoOptions) undo(named []string, hasID bool) error {
	if slices.Contains(named, "") || hasID && o.To == "" {
		return errors.New("an ID or PATH is empty; leave it out to take back the whole of the newest run")
	}
	h, err := findHistory(o.dir)
	if err != nil {
		return err
	}
	for _, path := range named {
		// The path itself may be a link that the run left.
		dir, name := filepath.Split(filepath.Clean(paths.Anchor(path, h.dir)))
		if loc, err := hostfs.Locate(filepath.Clean(dir)); err == nil && !paths.Within(dir, h.workspace) {
			dir = loc.Path
		}
		o.Paths = append(o.Paths, filepath.Join(dir, name))
	}
	result, err := undo.Result{}, undo.ErrNothing
	if h.workspace != "" {
		progress := ui.NewProgress("undoing", time.Second)
		o.Progress = func(done, total int) { progress.Show(int64(done), int64(total)) }
		result, err = h.Undo(context.Background(), o.Request)
		progress.Show(0, 0)
		h.showHeld()
	}
	switch {
	case errors.Is(err, undo.ErrNothing):
		return o.nothingToUndo(h, named)
	case errors.Is(err, undo.ErrConflict):
		return fmt.Errorf("nothing was undone, since these have changed after the run: %s; "+
			"--force overwrites them, and a PATH takes back only that", h.list(result.Conflicts))
	case err != nil:
		return err
	default:
		return o.tell(h, result)
	}
}

func (o *undoOptions) nothingToUndo(h history, named []string) error {
	switch {
	case len(named) == 1 && undo.IsID(named[0]):
		return fmt.Errorf("no run has changed a path called %s; for the run with that id, pass --to %[1]s", named[0])
	case len(named) > 0:
		return fmt.Errorf("there is nothing to undo at %s; `cordon log` lists the runs", shellword.Join(named))
	default:
		return fmt.Errorf("there is nothing to undo in %s", cmp.Or(h.workspace, h.dir))
	}
}

func (h history) list(files []string) string {
	const most = 50
	var names []string
	for _, path := range files[:min(len(files), most)] {
		names = append(names, h.relative(path))
	}
	if len(files) > most {
		return fmt.Sprintf("%s and %d more", shellword.Join(names), len(files)-most)
	}
	return shellword.Join(names)
}

func (o *undoOptions) tell(h history, result undo.Result) error {
	for _, r := range result.Runs {
		if r.Running {
			ui.Say(fmt.Sprintf("the run %s still goes on", r.ID))
		} else if r.Status == nil {
			ui.Say(fmt.Sprintf("cordon was killed during %s, so that has all changes up to its next start", r.ID))
		}
	}
	if len(result.Overlapping) > 0 {
		ui.Say("these went on at the same time, so some of the changes may be theirs: " + nameRuns(result.Overlapping))
	}
	if len(result.NotKept) > 0 {
		ui.Say("these were not kept, and cannot be brought back: " + h.list(result.NotKept))
	}
	if len(result.Spared) > 0 {
		ui.Say("these stay as they are, since no restore point has their content: " + h.list(result.Spared))
	}
	if o.DryRun {
		ui.Say("this would undo " + nameRuns(result.Runs))
		return printChangeRows(h.rows(result.Changes))
	}
	ui.Say(fmt.Sprintf("undid %s; `cordon undo --to %s` takes that back", nameRuns(result.Runs), result.ID))
	return nil
}

func nameRuns(runs []*undo.Run) string {
	const most = 3
	var names []string
	for _, r := range runs[:min(len(runs), most)] {
		names = append(names, fmt.Sprintf("%s (%s)", r.ID, commandOf(r)))
	}
	if len(runs) > most {
		names = append(names, fmt.Sprintf("%d more", len(runs)-most))
	}
	return strings.Join(names, ", ")
}

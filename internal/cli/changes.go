package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// A changesAction acts on the chosen changes of one run.
type changesAction func([]changes.Selection) error

type changesOptions struct {
	policyOptions
	asJSON, force bool
}

func changesCommand() *cli.Command {
	o := &changesOptions{}
	var outerJSON bool
	asJSON := flags.Switch("json", "print JSON", &o.asJSON)
	force := flags.Switch("force", "go on although the host has changed a file, or the set is half applied", &o.force)
	subcommand := func(name, usage string, act changesAction, own ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, UsageText: "cordon changes " + name + " [FLAGS] [ID] [PATH...]", Args: true,
			HideHelpCommand: true, OnUsageError: flags.OnUsageError, Flags: append(own, o.pick("cwd")...),
			Action: func(c *cli.Context) error {
				o.asJSON = o.asJSON || outerJSON
				return o.withSet(c, act)
			},
		}
	}
	return &cli.Command{
		Name:            "changes",
		Usage:           "show, apply or discard what was held back from a run; by itself, list the pending sets",
		Description:     "Without an ID, each verb takes the newest set of this workspace.",
		HideHelpCommand: true,
		OnUsageError:    flags.OnUsageError,
		Flags:           []cli.Flag{flags.Switch("json", "print JSON", &outerJSON)},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("changes takes list, diff, apply or discard")
			}
			o.asJSON = outerJSON
			return o.listSets()
		},
		Subcommands: []*cli.Command{
			subcommand("list", "show the paths that changed", o.list, asJSON),
			subcommand("diff", "print a patch that git apply takes", forEach(printDiff)),
			subcommand("apply", "write the changes to the real files", forEach(o.apply), force),
			subcommand("discard", "drop the changes", forEach(o.discard), force),
		},
	}
}

// withStraysHeld returns the state directory, once what killed runs have left is among its change sets.
func withStraysHeld(dir string) state.Dir {
	stateDir := hostfs.Current(dir).StateDir()
	_, _ = findHistory(dir) // The sets can be listed even from a directory that is gone.
	if stores, err := stateDir.Stores(); err == nil && stateDir != "" {
		ui.Show(false, changes.HoldStrays(stateDir, stores)...)
	}
	return stateDir
}

func (o *changesOptions) listSets() error {
	heads, err := changes.Pending(withStraysHeld(""))
	if err != nil {
		return err
	}
	if o.asJSON {
		return ui.PrintJSON(append([]changes.Head{}, heads...), "  ")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tBEGAN\tCHANGES\tWORKSPACE")
	for _, head := range heads {
		count := fmt.Sprint(head.Changes)
		if head.Running {
			count = "running"
		}
		printRow(table, head.ID, head.Began.Local().Format(time.DateTime), count, cmp.Or(head.Error, head.Workspace))
	}
	return table.Flush()
}

// withSet calls act with the set and the changes that the arguments name.
func (o *changesOptions) withSet(c *cli.Context, act changesAction) error {
	dir, err := control.Absolute(o.dir)
	if err != nil {
		return err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	stateDir := withStraysHeld(dir)
	args := c.Args().Slice()
	id := c.Args().First()
	if slices.Contains(args, "") {
		return errors.New("an ID or PATH is empty; leave it out to take the whole set")
	}
	if changes.IsID(id) {
		args = args[1:]
	} else if id, err = changes.Newest(stateDir, dir); err != nil {
		return err
	}
	if id == "" {
		return o.noSet(c.Command.Name, dir)
	}
	takesNewest := id != c.Args().First()
	for i, path := range args {
		args[i] = filepath.Clean(paths.Anchor(path, dir))
	}
	s, err := changes.Open(stateDir, id)
	if err != nil {
		return err
	}
	defer s.Close()
	sets := []*changes.Set{s}
	// The run's other set may have been decided already.
	if takesNewest && s.With != "" {
		if other, err := changes.Open(stateDir, s.With); err == nil {
			defer other.Close()
			sets = append(sets, other)
		}
	}
	chosen, err := changes.Select(sets, args)
	if err != nil {
		return err
	}
	return act(chosen)
}

// forEach turns what acts on one set into a changesAction.
func forEach(act func(*changes.Set, []*changes.Entry) error) changesAction {
	return func(chosen []changes.Selection) error {
		for _, part := range chosen {
			if err := act(part.Set, part.Entries); err != nil {
				return err
			}
		}
		return nil
	}
}

func (o *changesOptions) noSet(subcommand, dir string) error {
	none := "no changes are held back for " + dir + "; `cordon changes` lists those of every workspace"
	switch {
	case subcommand == "apply", subcommand == "discard":
		return errors.New(none)
	case o.asJSON:
		return ui.PrintJSON([]changeRow{}, "")
	default:
		ui.Say(none)
		return nil
	}
}

func (o *changesOptions) list(chosen []changes.Selection) error {
	rows := []changeRow{}
	for _, part := range chosen {
		for _, e := range part.Entries {
			row := newChangeRow(changes.Relative(string(e.Path), string(part.Set.Workspace)), string(e.Kind), e.Type())
			row.Links = part.Set.OtherLinks(e)
			rows = append(rows, row)
		}
	}
	if o.asJSON {
		return ui.PrintJSON(rows, "  ")
	}
	return printChangeRows(rows)
}

func (o *changesOptions) apply(s *changes.Set, entries []*changes.Entry) error {
	host := hostfs.Current(string(s.Workspace))
	end := keepRestorePoint(s, host)
	progress := ui.NewProgress("applying", 300*time.Millisecond)
	notices, err := s.Apply(entries, changes.Options{
		Host: host, Force: o.force, Progress: func(done, total int) { progress.Show(int64(done), int64(total)) },
		Accept: (&hold.Holder{State: host.StateDir(), AcceptsAll: s.Held}).Accept,
	})
	progress.Show(0, 0)
	end(err == nil)
	ui.Show(false, notices...)
	if err != nil {
		return err
	}
	ui.Say(receipt("applied", s))
	return nil
}

// keepRestorePoint makes an apply a run that can be undone. The function that it returns records that.
func keepRestorePoint(s *changes.Set, host hostfs.Host) (end func(succeeded bool)) {
	workspace := string(s.Workspace)
	asked, _ := input.UserPolicy(workspace, host) // A damaged policy file is no reason to hold back the user's work.
	if policy.On(asked.Undo.Disable) {
		return func(bool) {}
	}
	covered := plan.UndoWithin(asked.Undo)
	covered.Roots, covered.Skip = s.Targets(), []string{string(host.StateDir())}
	progress := ui.NewProgress("keeping a restore point", time.Second)
	point, notices, err := undo.StoreIn(host.StateDir()).Begin(context.Background(), undo.ScopeOf(workspace, covered),
		undo.Options{Command: []string{"cordon", "changes", "apply", s.ID()}, Progress: progress.Show})
	progress.Show(0, 0)
	if err != nil {
		ui.Show(false, notice.NoRestorePoint(err))
		return func(bool) {}
	}
	ui.Show(false, notices...)
	return func(succeeded bool) {
		status := report.StatusSetupFailed
		if succeeded {
			status = 0
		}
		if _, err := point.End(context.Background(), undo.Ending{Status: &status}); err != nil {
			ui.Show(false, notice.RunNotRecorded(err))
		}
	}
}

func (o *changesOptions) discard(s *changes.Set, entries []*changes.Entry) error {
	if err := s.Discard(entries, o.force); err != nil {
		return err
	}
	ui.Say(receipt("discarded", s))
	return nil
}

// receipt names the set, since the user may have left its id out.
func receipt(done string, s *changes.Set) string {
	if left := s.Changes(); len(left) > 0 {
		return fmt.Sprintf("%s a part of %s; still held back: %s", done, s.ID(), changes.Summarise(left))
	}
	return done + " " + s.ID()
}

func printDiff(s *changes.Set, entries []*changes.Entry) error {
	return s.Diff(entries, os.Stdout, terminal.Is(os.Stdout))
}

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
)

type changesOptions struct {
	policyOptions
	asJSON, force bool
}

func changesCommand() *cli.Command {
	o := &changesOptions{}
	var outerJSON bool
	asJSON, force := switchFlag("json", "print JSON", &o.asJSON), switchFlag("force", "go on although the host has changed a file, or the set is half applied", &o.force)
	verb := func(name, usage string, act func(*changes.Set, []*changes.Entry) error, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, UsageText: "cordon changes " + name + " [FLAGS] [ID] [PATH...]", Args: true,
			HideHelpCommand: true, OnUsageError: onUsageError, Flags: append(flags, o.pick("cwd")...),
			Action: func(c *cli.Context) error {
				o.asJSON = o.asJSON || outerJSON
				return o.withSet(c, act)
			},
		}
	}
	return &cli.Command{
		Name:            "changes",
		Usage:           "show, apply or discard what a --review run wrote; by itself, list the pending sets",
		Description:     "Without an ID, each verb takes the newest set of this workspace.",
		HideHelpCommand: true,
		OnUsageError:    onUsageError,
		Flags:           []cli.Flag{switchFlag("json", "print JSON", &outerJSON)},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("changes takes list, diff, apply or discard")
			}
			o.asJSON = outerJSON
			return o.listSets()
		},
		Subcommands: []*cli.Command{
			verb("list", "show the paths that changed", o.list, asJSON),
			verb("diff", "print a patch that git apply takes", func(s *changes.Set, entries []*changes.Entry) error {
				return s.Diff(entries, os.Stdout, terminal.Is(os.Stdout))
			}),
			verb("apply", "write the changes to the real files", o.apply, force),
			verb("discard", "drop the changes", o.discard, force),
		},
	}
}

func (o *changesOptions) listSets() error {
	heads, err := changes.Pending(plan.ThisHost("").StateDir())
	if err != nil {
		return err
	}
	if o.asJSON {
		return printJSON(append([]changes.Head{}, heads...), "  ")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tBEGAN\tCHANGES\tWORKSPACE")
	for _, head := range heads {
		count := fmt.Sprint(head.Changes)
		if head.Running {
			count = "running"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", head.ID, head.Began.Local().Format(time.DateTime), count, rawtext.Printable(cmp.Or(head.Error, head.Workspace)))
	}
	return table.Flush()
}

// withSet calls act with the set and the changes that the arguments name.
func (o *changesOptions) withSet(c *cli.Context, act func(*changes.Set, []*changes.Entry) error) error {
	dir, err := control.Absolute(o.dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	folder, args, id := plan.ThisHost(dir).StateDir(), c.Args().Slice(), c.Args().First()
	if slices.Contains(args, "") {
		return errors.New("an ID or PATH is empty; leave it out to take the whole set")
	}
	if changes.IsID(id) {
		args = args[1:]
	} else if id, err = changes.Newest(folder, dir); err != nil {
		return err
	}
	if id == "" {
		return o.noSet(c.Command.Name, dir)
	}
	s, err := changes.Open(folder, id)
	if err != nil {
		return err
	}
	defer s.Close()
	for i, path := range args {
		args[i] = filepath.Clean(paths.Anchor(path, dir))
	}
	entries, err := s.Select(args)
	if err != nil {
		return err
	}
	return act(s, entries)
}

func (o *changesOptions) noSet(verb, dir string) error {
	none := "no changes are held back for " + dir + "; `cordon changes` lists those of every workspace"
	switch {
	case verb == "apply", verb == "discard":
		return errors.New(none)
	case o.asJSON:
		return printJSON([]changeRow{}, "")
	default:
		say(logrus.WarnLevel, none)
		return nil
	}
}

type changeRow struct {
	// Path starts at the workspace, or else is absolute.
	Path   string       `json:"path"`
	Change changes.Kind `json:"change"`
	Type   changes.Type `json:"type"`
	// Escaped keeps every byte of a path that is not UTF-8.
	Escaped rawtext.String `json:"escaped_path,omitempty"`
}

func (o *changesOptions) list(s *changes.Set, entries []*changes.Entry) error {
	rows := []changeRow{}
	for _, e := range entries {
		row := changeRow{Path: changes.Relative(string(e.Path), string(s.Workspace)), Change: e.Kind, Type: e.Type()}
		if !utf8.ValidString(row.Path) {
			row.Escaped = rawtext.String(row.Path)
		}
		rows = append(rows, row)
	}
	if o.asJSON {
		return printJSON(rows, "  ")
	}
	return printRows(rows)
}

// printRows gives one line to a repository's loose objects, of which each commit adds several.
func printRows(rows []changeRow) error {
	var lines []changeRow
	objects := map[changeRow]int{}
	for _, row := range rows {
		switch store, isObject := changes.ObjectStore(row.Path, row.Type); {
		case isObject && row.Type == changes.File:
			row = changeRow{Path: store, Change: row.Change}
			if objects[row]++; objects[row] > 1 {
				continue
			}
		case isObject && row.Change != changes.Mode:
			continue
		case row.Type == changes.Directory:
			row.Path += "/"
		}
		lines = append(lines, row)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, row := range lines {
		if fmt.Fprintf(out, "%-8s %s", row.Change, shellword.Quote(row.Path)); objects[row] > 0 {
			fmt.Fprintf(out, " (loose objects: %d)", objects[row])
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func (o *changesOptions) apply(s *changes.Set, entries []*changes.Entry) error {
	options, shown := changes.Options{Host: plan.ThisHost(string(s.Workspace)), Force: o.force}, false
	if next := time.Now().Add(300 * time.Millisecond); terminal.Is(os.Stderr) {
		options.Progress = func(done, total int) {
			if now := time.Now(); now.After(next) {
				next, shown = now.Add(100*time.Millisecond), true
				fmt.Fprintf(os.Stderr, "\rcordon: applying, %d%%", 100*done/total)
			}
		}
	}
	notices, err := s.Apply(entries, options)
	if shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	if err := tell(notices, err); err != nil {
		return err
	}
	say(logrus.WarnLevel, receipt("applied", s))
	return nil
}

func (o *changesOptions) discard(s *changes.Set, entries []*changes.Entry) error {
	if err := s.Discard(entries, o.force); err != nil {
		return err
	}
	say(logrus.WarnLevel, receipt("discarded", s))
	return nil
}

// receipt names the set, which the user may not have.
func receipt(done string, s *changes.Set) string {
	if left := s.Changes(); len(left) > 0 {
		return fmt.Sprintf("%s a part of %s; still held back: %s", done, s.ID(), changes.Summarise(left))
	}
	return done + " " + s.ID()
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/docker/go-units"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/policy"
)

func cacheCommand() *cli.Command {
	var asJSON, all bool
	return &cli.Command{
		Name:            "cache",
		Usage:           "show or free what is kept of each workspace's caches",
		HideHelpCommand: true,
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("cache takes list or clear")
			}
			return listCaches(false)
		},
		Subcommands: []*cli.Command{
			{
				Name:            "list",
				Usage:           "show each workspace's size",
				HideHelpCommand: true,
				OnUsageError:    flags.OnUsageError,
				Flags:           []cli.Flag{flags.Switch("json", "print JSON", &asJSON)},
				Action:          func(*cli.Context) error { return listCaches(asJSON) },
			},
			{
				Name:            "clear",
				Usage:           "free this workspace's caches, or those of each WORKSPACE",
				HideHelpCommand: true,
				OnUsageError:    flags.OnUsageError,
				UsageText:       "cordon cache clear [--all | WORKSPACE...]",
				Flags:           []cli.Flag{flags.Switch("all", "free those of every workspace", &all)},
				Action:          func(c *cli.Context) error { return clearCaches(c.Args().Slice(), all) },
			},
		},
	}
}

type cacheRow struct {
	Workspace string `json:"workspace"`
	Bytes     int64  `json:"bytes"`
}

func keptStores() (hostfs.Host, []state.Store, error) {
	dir, _ := os.Getwd() // Only a relative path needs it, and then says so.
	host := hostfs.Current(dir)
	if host.StateDir() == "" {
		return host, nil, nil
	}
	stores, err := host.StateDir().Stores()
	return host, stores, err
}

func listCaches(asJSON bool) error {
	_, stores, err := keptStores()
	if err != nil {
		return err
	}
	rows := []cacheRow{}
	for _, store := range stores {
		if size := store.Size(); size > 0 {
			rows = append(rows, cacheRow{Workspace: store.Workspace, Bytes: size})
		}
	}
	if asJSON {
		return ui.PrintJSON(rows, "  ")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SIZE\tWORKSPACE")
	for _, row := range rows {
		printRow(table, units.BytesSize(float64(row.Bytes)), row.Workspace)
	}
	return table.Flush()
}

func clearCaches(workspaces []string, all bool) error {
	host, stores, err := keptStores()
	if err != nil {
		return err
	}
	if !all {
		if stores, err = chooseStores(host, stores, workspaces); err != nil {
			return err
		}
	}
	ui.Show(false, changes.HoldStrays(host.StateDir(), stores)...)
	var freed int64
	for _, store := range stores {
		size := store.Size()
		if clearErr := store.Clear(); clearErr != nil {
			err = cmp.Or(err, clearErr)
		} else {
			freed += size
		}
	}
	if err == nil || freed > 0 {
		fmt.Println("freed", units.BytesSize(float64(freed)))
	}
	return err
}

func chooseStores(host hostfs.Host, stores []state.Store, workspaces []string) (chosen []state.Store, err error) {
	if len(workspaces) == 0 {
		here, err := plan.Workspace(policy.Policy{}, host, plan.Options{})
		if err != nil {
			return nil, errors.New("this folder is no workspace; name one, or pass --all")
		}
		owner := plan.CacheOwner(host.StateDir(), here)
		isOther := func(s state.Store) bool { return s.Workspace != here && s.Workspace != owner }
		return slices.DeleteFunc(stores, isOther), nil
	}
	for _, name := range workspaces {
		path, err := host.RealPath(name, host.Dir)
		i := slices.IndexFunc(stores, func(s state.Store) bool { return s.Workspace == path })
		if err != nil || i < 0 {
			return nil, fmt.Errorf("nothing is kept for %s; `cordon cache list` names the workspaces", name)
		}
		chosen = append(chosen, stores[i])
	}
	return chosen, nil
}

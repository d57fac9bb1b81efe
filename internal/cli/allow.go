package cli

import (
	"errors"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
)

// lateFlags are those that a running sandbox takes.
var lateFlags = []string{"allow-host", "publish", "forward", "read", "write"}

func allowCommand() *cli.Command {
	var o policyOptions
	return &cli.Command{
		Name:            "allow",
		Category:        namedCategory,
		Usage:           "add hosts, ports and paths to a sandbox that runs",
		UsageText:       "cordon allow [NAME] FLAGS",
		Description:     "NAME is one that `cordon status` lists. Without it, this workspace's sandbox is meant.",
		HideHelpCommand: true,
		Args:            true,
		Flags:           o.pick(lateFlags...),
		OnUsageError: func(c *cli.Context, err error, sub bool) error {
			return flags.OnUsageError(c, o.explainFixed(err), sub)
		},
		Action: o.allow,
	}
}

func (o *policyOptions) allow(c *cli.Context) error {
	if c.NumFlags() == 0 {
		return errors.New("nothing to allow; it takes --allow-host, --publish, --forward, --read or --write, " +
			"as in `cordon allow NAME --publish 3000`")
	}
	request, err := o.request(nil)
	if err != nil {
		return err
	}
	name, err := nameOrNearest(c, request.Dir)
	if err != nil {
		return err
	}
	notices, err := named.Allow(name, control.Allowance{
		Net:   request.Policy.Net,
		Read:  rawtext.Convert[control.Text](request.Policy.Files.Read),
		Write: rawtext.Convert[control.Text](request.Policy.Files.Write),
	})
	ui.Show(false, notices...)
	return err
}

func nameOrNearest(c *cli.Context, dir string) (string, error) {
	if c.Args().Present() {
		return oneName(c)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return named.Around(dir)
}

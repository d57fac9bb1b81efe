package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/named"
)

// routeFlags are those that a running sandbox takes.
var routeFlags = []string{"allow-host", "publish", "forward"}

func allowCommand() *cli.Command {
	var o policyOptions
	return &cli.Command{
		Name:            "allow",
		Category:        namedCategory,
		Usage:           "add hosts and ports to a sandbox that is up",
		UsageText:       "cordon allow NAME FLAGS",
		HideHelpCommand: true,
		Args:            true,
		Flags:           o.pick(routeFlags...),
		OnUsageError: func(c *cli.Context, err error, sub bool) error {
			return flags.OnUsageError(c, o.explainFixed(err), sub)
		},
		Action: func(c *cli.Context) error {
			more := o.policy.Net
			if len(more.AllowHosts)+len(more.Publish)+len(more.Forward) == 0 {
				return errors.New("nothing to allow; it takes --allow-host, --publish or --forward, " +
					"as in `cordon allow NAME --publish 3000`")
			}
			name, err := oneName(c)
			if err != nil {
				return err
			}
			notices, err := named.Allow(name, more)
			ui.Show(false, notices...)
			return err
		},
	}
}

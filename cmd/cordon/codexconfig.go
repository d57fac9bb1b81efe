package main

import (
	"fmt"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/compat/codexconfig"
)

func codexConfigCommand() *cli.Command {
	var o codexconfig.Options
	return &cli.Command{
		Name:            "codex-config",
		Category:        agentsCategory,
		Usage:           "choose Codex's sandbox_mode, and keep it in a managed block of its config.toml",
		UsageText:       "cordon codex-config [FLAGS] [-- CODEX ARGS]",
		Description:     "It prints its choice as JSON, and warns on stderr if that turns Codex's sandbox off.",
		HideHelpCommand: true,
		Flags: []cli.Flag{
			valueFlag("file", "edit `FILE` (default: config.toml in $CODEX_HOME or ~/.codex)", store(&o.File)),
			valueFlag("os", "choose for `OS`, such as linux, macos or windows, in place of this system", parsed(o.System.UnmarshalText)),
			textFlag("codex-version", "the `VERSION` that will run, as \"codex --version\" prints it", &o.Version),
			valueFlag("fixed-version", "the first `VERSION` whose sandbox has a network on macOS; none is known", store(&o.FixedVersion)),
			switchFlag("wrapped", "cordon, a VM or a container bounds the whole agent", &o.Wrapped),
		},
		OnUsageError: func(c *cli.Context, err error, _ bool) error {
			return fmt.Errorf("%w; Codex's own arguments go after --", onUsageError(c, err, false))
		},
		Action: func(c *cli.Context) error {
			o.Args = c.Args().Slice()
			decision, err := codexconfig.Ensure(o)
			if err != nil {
				return err
			}
			if decision.Warning != "" {
				say(logrus.WarnLevel, "warning: "+decision.Warning)
			}
			return printJSON(decision, "")
		},
	}
}

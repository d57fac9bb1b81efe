package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/compat/codexconfig"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
)

func codexConfigCommand() *cli.Command {
	var o codexconfig.Options
	return &cli.Command{
		Name:            "codex-config",
		Category:        agentsCategory,
		Usage:           "choose Codex's sandbox_mode, and keep it in a managed block of its config.toml",
		UsageText:       "cordon codex-config [FLAGS] [-- CODEX ARGS]",
		Description:     "It prints its choice as JSON, and warns on stderr if that loosens Codex's sandbox.",
		HideHelpCommand: true,
		Flags: []cli.Flag{
			flags.Value("file", "edit `FILE` (default: config.toml in $CODEX_HOME or ~/.codex)", flags.Store(&o.File)),
			flags.Value("os", "choose for `OS`, such as linux, macos or windows, in place of this system",
				flags.Parsed(&o.System)),
			flags.Text("codex-version", "the `VERSION` that will run, as \"codex --version\" prints it", &o.Version),
			flags.Value("fixed-version", "on macOS, turn off the sandbox of a Codex that is older than `VERSION`",
				flags.Store(&o.FixedVersion)),
			flags.Switch("wrapped", "cordon, a VM or a container bounds the whole agent", &o.Wrapped),
		},
		OnUsageError: func(c *cli.Context, err error, _ bool) error {
			return fmt.Errorf("%w; Codex's own arguments go after --", flags.OnUsageError(c, err, false))
		},
		Action: func(c *cli.Context) error {
			o.Args = c.Args().Slice()
			decision, err := codexconfig.Ensure(o)
			if err != nil {
				return err
			}
			if decision.Warning != "" {
				ui.Say("warning: " + decision.Warning)
			}
			return ui.PrintJSON(decision, "")
		},
	}
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/gate/mcpserver"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

func serveCommand() *cli.Command {
	o := &gateOptions{}
	return &cli.Command{
		Name:      "serve",
		Category:  agentsCategory,
		Usage:     "be an MCP server on stdio, with the tools exec and apply_patch",
		UsageText: "cordon serve [--approval MODE] [FLAGS]",
		Description: "A call may run for --timeout at the most. Without that flag, it gets ten minutes unless it " +
			"asks for more.",
		HideHelpCommand: true,
		Flags:           o.flags(),
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			if err := restoreWithheld(); err != nil {
				return err
			}
			options, missingDir, err := o.options()
			switch {
			case err != nil:
				return err
			case missingDir != "":
				return fmt.Errorf("-C: there is no folder %s", missingDir)
			case c.Args().Present():
				return errors.New("serve takes no command; its client sends those")
			}
			ctx := untilSignal()
			options.DefaultTimeout = 10 * time.Minute
			notices, err := mcpserver.Serve(ctx, options, os.Stdin, os.Stdout)
			for _, text := range notices {
				ui.Say(text)
			}
			return withoutPrefix(err)
		},
	}
}

// restoreWithheld gives this process the paths and proxies that its client has. Codex and others start a server with
// only a few variables, and cordon would then miss the user's policy, and leave open a store that a variable moves.
func restoreWithheld() error {
	for _, entry := range env.Withheld(os.Environ()) {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("take %.80q from the client: %w", name, err)
		}
	}
	return nil
}

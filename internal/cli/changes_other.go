//go:build !linux

package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
)

func changesCommand() *cli.Command {
	return &cli.Command{
		Name:            "changes",
		Hidden:          true,
		SkipFlagParsing: true,
		Action:          func(*cli.Context) error { return changes.ErrNeedsLinux },
	}
}

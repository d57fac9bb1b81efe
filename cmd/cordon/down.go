package main

import (
	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/report"
)

func downCommand() *cli.Command {
	return &cli.Command{
		Name:            "down",
		Category:        namedCategory,
		Usage:           "end a sandbox: its processes get TERM, and KILL two seconds later",
		UsageText:       "cordon down NAME",
		HideHelpCommand: true,
		Args:            true,
		OnUsageError:    onUsageError,
		Action: func(c *cli.Context) error {
			name, err := oneName(c)
			if err != nil {
				return err
			}
			return tell(named.Down(name))
		},
	}
}

// tell shows notices, and passes err on.
func tell(notices []report.Notice, err error) error {
	for _, notice := range notices {
		say(logrus.WarnLevel, notice.Text)
	}
	return err
}

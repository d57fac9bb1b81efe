//go:build cgo

package oci

import (
	"errors"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func eventsCommand() subcommand {
	var once bool
	var interval time.Duration
	return idCommand("events", "print a container's use of resources and its out-of-memory kills, as lines of JSON",
		func(r ociruntime.Runtime, id string) error {
			switch {
			case interval <= 0:
				return errors.New("--interval must be above zero")
			case once:
				return r.WriteStats(os.Stdout, id)
			default:
				return r.WriteEvents(os.Stdout, id, interval)
			}
		},
		&cli.DurationFlag{
			Name:        "interval",
			Usage:       "print the use every `TIME`",
			Value:       5 * time.Second,
			Destination: &interval,
		},
		flags.Switch("stats", "print the use once, and exit", &once),
	)
}

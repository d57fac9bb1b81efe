package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
)

// logOptions holds the flags that may stand before a subcommand, or among the
// sandbox's own.
type logOptions struct {
	debug, asJSON bool
	path          string
}

func (o *logOptions) flags() []cli.Flag {
	return []cli.Flag{
		withNames(&cli.BoolFlag{Name: "debug", Usage: "log each step", Action: func(_ *cli.Context, on bool) error {
			o.debug = on
			return nil
		}}),
		valueFlag("log", "append the log to `FILE` in place of stderr", store(&o.path)),
		valueFlag("log-format", "the log's `FORMAT`: text or json", func(format string) error {
			if o.asJSON = format == "json"; !o.asJSON && format != "text" {
				return errors.New("it is text or json")
			}
			return nil
		}),
	}
}

func (o *logOptions) apply() error {
	if o.debug {
		logrus.SetLevel(logrus.DebugLevel)
	}
	if o.asJSON {
		logrus.SetFormatter(&logrus.JSONFormatter{TimestampFormat: time.RFC3339Nano})
	}
	if o.path != "" {
		file, err := outfile.Open(o.path, os.O_APPEND)
		if err != nil {
			return fmt.Errorf("--log: %w", err)
		}
		logrus.SetOutput(file)
	}
	return nil
}

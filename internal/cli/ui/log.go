package ui

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
)

// LogOptions holds the flags that may stand before a subcommand, or among a sandbox's own.
type LogOptions struct {
	// Path is the log's file, or empty for stderr.
	Path   string
	debug  *bool
	asJSON bool
}

// Flags returns new flags that set o.
func (o *LogOptions) Flags() []cli.Flag {
	return []cli.Flag{
		flags.Option("debug", "log each step", &o.debug),
		flags.Value("log", "append the log to `FILE` in place of stderr", flags.Store(&o.Path)),
		flags.Value("log-format", "the log's `FORMAT`: text or json", o.setFormat),
	}
}

func (o *LogOptions) setFormat(format string) error {
	if format != "text" && format != "json" {
		return errors.New("it is text or json")
	}
	o.asJSON = format == "json"
	return nil
}

// Apply sets up the log as the flags say.
func (o *LogOptions) Apply() error {
	if o.debug != nil && *o.debug {
		logrus.SetLevel(logrus.DebugLevel)
	}
	if o.asJSON {
		logrus.SetFormatter(&logrus.JSONFormatter{TimestampFormat: time.RFC3339Nano})
	}
	if o.Path == "" {
		return nil
	}
	file, err := outfile.Open(o.Path, os.O_APPEND)
	if err != nil {
		return fmt.Errorf("--log: %w", err)
	}
	logrus.SetOutput(file)
	return nil
}

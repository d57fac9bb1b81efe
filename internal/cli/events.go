package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
)

func (o *sandboxOptions) eventsFlag() cli.Flag {
	return flags.Value("events", "add a line of JSON to `FILE` for each connection and request, allowed or refused",
		flags.Store(&o.eventsFile))
}

// openEvents returns the file that --events names, or nil. It stays open until cordon ends.
func (o *sandboxOptions) openEvents(dir string) (io.Writer, error) {
	if o.eventsFile == "" {
		return nil, nil
	}
	path := paths.Anchor(o.eventsFile, dir)
	if err := o.checkOutputDir(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("--events: %w", err)
	}
	file, err := outfile.Open(path, os.O_APPEND)
	if err != nil {
		return nil, fmt.Errorf("--events: %w", err)
	}
	return file, nil
}

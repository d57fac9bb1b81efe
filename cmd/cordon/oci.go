package main

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// The subcommands of an OCI runtime keep runc's exit statuses.
const (
	statusOCIFailed  = 1
	statusExecFailed = 255
)

const ociCategory = "to be an OCI runtime, in runc's place"

// ociOptions holds runc's global flags.
type ociOptions struct {
	logs          *logOptions
	root          string
	systemdCgroup bool
	rootless      *bool
}

func (o *ociOptions) flags() []cli.Flag {
	return []cli.Flag{
		valueFlag("root", "keep containers' state in `DIR` (default: /run/cordon, or $XDG_RUNTIME_DIR/cordon)", o.setRoot),
		switchFlag("systemd-cgroup", "have systemd make the cgroups; cgroupsPath is then SLICE:PREFIX:NAME", &o.systemdCgroup),
		valueFlag("rootless", "`WHETHER` to do without a cgroup that may not be made: true, false or auto", o.setRootless),
	}
}

func (o *ociOptions) setRoot(dir string) (err error) {
	if o.root, err = filepath.Abs(dir); err == nil && filepath.Dir(o.root) == o.root {
		return errors.New("`delete` removes folders in it, so it cannot be /")
	}
	return err
}

func (o *ociOptions) setRootless(value string) error {
	if strings.EqualFold(value, "auto") {
		o.rootless = nil
		return nil
	}
	rootless, err := strconv.ParseBool(value)
	if err != nil {
		return errors.New("it is true, false or auto")
	}
	o.rootless = &rootless
	return nil
}

// refusingCommands are subcommands that exist only to say why they do not work.
func refusingCommands(o *ociOptions, why string, names ...string) (commands []*cli.Command) {
	for _, name := range names {
		commands = append(commands, &cli.Command{
			Name: name, Category: ociCategory, Hidden: true, SkipFlagParsing: true,
			Action: func(*cli.Context) error {
				return &exit{status: statusOCIFailed, err: errors.Join(o.logs.apply(), errors.New(name+" "+why))}
			},
		})
	}
	return commands
}

// Package oci is the command line of cordon as an OCI runtime. Its subcommands, flags and
// exit statuses are runc's, so that containerd and Podman can use cordon in runc's place.
package oci

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
)

// The exit statuses of a failure of the runtime's own.
const (
	StatusFailed     = 1
	statusExecFailed = 255
)

// Category is the heading of these subcommands in the help.
const Category = "to be an OCI runtime, in runc's place"

// Options holds runc's global flags.
type Options struct {
	logs          *ui.LogOptions
	root          string
	systemdCgroup bool
	cgroupManager string
	// rootless is nil for auto.
	rootless *bool
}

// NewOptions returns Options whose subcommands apply logs before they run.
func NewOptions(logs *ui.LogOptions) *Options { return &Options{logs: logs} }

// Flags returns the flags that set o.
func (o *Options) Flags() []cli.Flag {
	return []cli.Flag{
		flags.Value("root", "keep containers' state in `DIR` (default: /run/cordon, or $XDG_RUNTIME_DIR/cordon)",
			o.setRoot),
		flags.Switch("systemd-cgroup", "have systemd make the cgroups; cgroupsPath is then SLICE:PREFIX:NAME",
			&o.systemdCgroup),
		flags.Value("cgroup-manager", "have `MANAGER` make the cgroups: cgroupfs (the default) or systemd",
			o.setCgroupManager),
		flags.Value("rootless", "`WHETHER` to do without a cgroup that may not be made: true, false or auto",
			o.setRootless),
	}
}

func (o *Options) setRoot(dir string) error {
	root, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if filepath.Dir(root) == root {
		return errors.New("`delete` removes folders in it, so it cannot be /")
	}
	o.root = root
	return nil
}

func (o *Options) setCgroupManager(value string) error {
	if value != "cgroupfs" && value != "systemd" {
		return errors.New("it is cgroupfs or systemd")
	}
	o.cgroupManager = value
	return nil
}

func (o *Options) setRootless(value string) error {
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

// WithStatus gives an error of one of these subcommands runc's exit status, unless it has one.
func WithStatus(err error) error {
	if _, hasStatus := errors.AsType[*ui.Exit](err); err == nil || hasStatus {
		return err
	}
	return &ui.Exit{Status: StatusFailed, Err: err}
}

// unsupported returns subcommands that exist only to say why they do not work.
func (o *Options) unsupported(why string, names ...string) []*cli.Command {
	var commands []*cli.Command
	for _, name := range names {
		commands = append(commands, &cli.Command{
			Name:            name,
			Category:        Category,
			Hidden:          true,
			SkipFlagParsing: true,
			Action:          func(*cli.Context) error { return errors.Join(o.logs.Apply(), errors.New(name+" "+why)) },
		})
	}
	return commands
}

//go:build cgo

package oci

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

// A subcommand is one of runc's, without what they all have in common.
type subcommand struct {
	name, usage, argsUsage string
	flags                  []cli.Flag
	// maxArgs is negative where the arguments may hold another program's flags.
	minArgs, maxArgs int
	do               func(r ociruntime.Runtime, args cli.Args) error
}

// Commands returns the subcommands, which read o when they run.
func (o *Options) Commands() []*cli.Command {
	commands := o.unsupported(
		"is not supported: cordon has no CRIU; use runc or crun for containers that need it",
		"checkpoint", "restore")
	for _, s := range []subcommand{
		runCommand(), createCommand(), startCommand(), stateCommand(), execCommand(), killCommand(),
		deleteCommand(), listCommand(), psCommand(), pauseCommand(), resumeCommand(), updateCommand(),
		eventsCommand(), specCommand(), featuresCommand(),
	} {
		commands = append(commands, s.command(o))
	}
	return commands
}

func (s subcommand) command(o *Options) *cli.Command {
	usage := strings.TrimSpace("cordon [GLOBAL FLAGS] " + s.name + " [FLAGS] " + s.argsUsage)
	return &cli.Command{
		Name: s.name, Usage: s.usage, UsageText: usage, Category: Category, Flags: s.flags, HideHelpCommand: true,
		// Args marks the subcommands whose flags may follow their arguments.
		Args: s.maxArgs >= 0,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return errors.Join(o.logs.Apply(), flags.UsageError(err, "cordon "+s.name, s.flags))
		},
		Action: func(c *cli.Context) error {
			if err := o.logs.Apply(); err != nil {
				return err
			}
			if c.NArg() < s.minArgs || s.maxArgs >= 0 && c.NArg() > s.maxArgs {
				err := fmt.Errorf("%s got %d %w; its form is `%s`", s.name, c.NArg(), errArgumentCount, usage)
				return explainMixUp(err, s.name, o)
			}
			if o.systemdCgroup && o.cgroupManager == "cgroupfs" {
				return errors.New("--systemd-cgroup conflicts with --cgroup-manager cgroupfs")
			}
			useSystemd := o.systemdCgroup || o.cgroupManager == "systemd"
			r := ociruntime.Runtime{Root: o.root, SystemdCgroup: useSystemd, Rootless: o.rootless}
			return explainMixUp(s.do(r, c.Args()), s.name, o)
		},
	}
}

// idCommand takes a container's id and nothing else.
func idCommand(name, usage string, do func(r ociruntime.Runtime, id string) error, own ...cli.Flag) subcommand {
	return subcommand{
		name: name, usage: usage, argsUsage: "ID", flags: own, minArgs: 1, maxArgs: 1,
		do: func(r ociruntime.Runtime, args cli.Args) error { return do(r, args.First()) },
	}
}

func attachmentFlags(a *ociruntime.Attachment) []cli.Flag {
	return []cli.Flag{
		flags.Text("console-socket", "send the terminal's master to the Unix socket at `PATH`", &a.ConsoleSocket),
		flags.Text("pidfd-socket", "send a pidfd of the process to the Unix socket at `PATH`", &a.PidfdSocket),
		flags.Text("pid-file", "write the pid of the process to `FILE`", &a.PidFile),
		&cli.IntFlag{
			Name:        "preserve-fds",
			Usage:       "pass on `N` more descriptors, after the streams and $LISTEN_FDS",
			Destination: &a.PreserveFDs,
		},
	}
}

// formatFlag sets asJSON.
func formatFlag(asJSON *bool) cli.Flag {
	return flags.Value("format", "print as `table|json`", func(format string) error {
		if format != "table" && format != "json" {
			return errors.New("it is table or json")
		}
		*asJSON = format == "json"
		return nil
	}, "f")
}

// LibseccompVersion returns that of the library in this build, or "" if it has none.
func LibseccompVersion() string { return ociruntime.LibseccompVersion() }

// sandboxEquivalents says what somebody may have meant who tried one of the OCI runtime's.
var sandboxEquivalents = map[string]string{
	"run": "-- COMMAND", "exec": "in NAME -- COMMAND", "list": "status", "ps": "status",
	"kill": "down NAME", "delete": "down NAME", "create": "up NAME", "start": "up NAME",
}

// errArgumentCount means that a subcommand got too few or too many arguments.
var errArgumentCount = errors.New("arguments")

// explainMixUp names the sandbox's equivalent in an error that only a person would meet, and no engine.
func explainMixUp(err error, name string, o *Options) error {
	if exit, hasStatus := errors.AsType[*ui.Exit](err); hasStatus {
		return &ui.Exit{Status: exit.Status, Err: explainMixUp(exit.Err, name, o)}
	}
	noState := errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 && os.Getenv("XDG_RUNTIME_DIR") == ""
	byPerson := noState || errors.Is(err, specs.ErrNoSpec) || errors.Is(err, errArgumentCount)
	if meant := sandboxEquivalents[name]; meant != "" && o.root == "" && byPerson {
		return fmt.Errorf("%w. This verb is for OCI containers; for a sandbox, use `cordon %s`", err, meant)
	}
	return err
}

//go:build cgo

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

// A subcommand is one of runc's, less what they all have in common.
type verb struct {
	name, usage, argsUsage string
	flags                  []cli.Flag
	// maxArgs is negative where the arguments may hold another program's flags.
	minArgs, maxArgs int
	do               func(r ociruntime.Runtime, args cli.Args) error
}

func ociCommands(o *ociOptions) []*cli.Command {
	commands := refusingCommands(o, "is not supported: cordon has no CRIU; use runc or crun for containers that need it", "checkpoint", "restore")
	for _, v := range []verb{
		runVerb(), createVerb(), startVerb(), stateVerb(), execVerb(), killVerb(), deleteVerb(), listVerb(), psVerb(),
		pauseVerb(), resumeVerb(), updateVerb(), eventsVerb(), specVerb(), featuresVerb(),
	} {
		commands = append(commands, v.command(o))
	}
	return commands
}

func (v verb) command(o *ociOptions) *cli.Command {
	usage := strings.TrimSpace("cordon [GLOBAL FLAGS] " + v.name + " [FLAGS] " + v.argsUsage)
	return &cli.Command{
		Name: v.name, Usage: v.usage, UsageText: usage, Category: ociCategory, Flags: v.flags, HideHelpCommand: true,
		// Args marks the subcommands whose flags may follow their arguments.
		Args: v.maxArgs >= 0,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return errors.Join(o.logs.apply(), usageError(err, "cordon "+v.name, v.flags))
		},
		Action: func(c *cli.Context) error {
			if err := o.logs.apply(); err != nil {
				return err
			}
			if c.NArg() < v.minArgs || v.maxArgs >= 0 && c.NArg() > v.maxArgs {
				return explainOCI(fmt.Errorf("%s got %d %w; its form is `%s`", v.name, c.NArg(), errArgumentCount, usage), v.name, o)
			}
			return explainOCI(v.do(ociruntime.Runtime{Root: o.root, SystemdCgroup: o.systemdCgroup, Rootless: o.rootless}, c.Args()), v.name, o)
		},
	}
}

// idVerb takes a container's id and nothing else.
func idVerb(name, usage string, do func(r ociruntime.Runtime, id string) error, flags ...cli.Flag) verb {
	return verb{
		name: name, usage: usage, argsUsage: "ID", flags: flags, minArgs: 1, maxArgs: 1,
		do: func(r ociruntime.Runtime, args cli.Args) error { return do(r, args.First()) },
	}
}

func attachmentFlags(a *ociruntime.Attachment) []cli.Flag {
	return []cli.Flag{
		textFlag("console-socket", "send the terminal's master to the Unix socket at `PATH`", &a.ConsoleSocket),
		textFlag("pidfd-socket", "send a pidfd of the process to the Unix socket at `PATH`", &a.PidfdSocket),
		textFlag("pid-file", "write the pid of the process to `FILE`", &a.PidFile),
		&cli.IntFlag{Name: "preserve-fds", Usage: "pass on `N` more descriptors, after the streams and $LISTEN_FDS", Destination: &a.PreserveFDs},
	}
}

// formatFlag sets asJSON.
func formatFlag(asJSON *bool) cli.Flag {
	return valueFlag("format", "print as `table|json`", func(format string) error {
		if *asJSON = format == "json"; !*asJSON && format != "table" {
			return errors.New("it is table or json")
		}
		return nil
	}, "f")
}

func libseccompVersion() string { return ociruntime.LibseccompVersion() }

// everydayVerbs says what somebody may have meant who tried one of the OCI runtime's.
var everydayVerbs = map[string]string{
	"run": "-- COMMAND", "exec": "in NAME -- COMMAND", "list": "status", "ps": "status", "kill": "down NAME", "delete": "down NAME",
	"create": "up NAME", "start": "up NAME",
}

// errArgumentCount is an OCI subcommand's.
var errArgumentCount = errors.New("arguments")

// explainOCI adds that to an error which no engine would meet.
func explainOCI(err error, verb string, o *ociOptions) error {
	if end, hasStatus := errors.AsType[*exit](err); hasStatus {
		return &exit{status: end.status, err: explainOCI(end.err, verb, o)}
	}
	noState := errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 && os.Getenv("XDG_RUNTIME_DIR") == ""
	if meant := everydayVerbs[verb]; meant != "" && o.root == "" && (noState || errors.Is(err, specs.ErrNoSpec) || errors.Is(err, errArgumentCount)) {
		return fmt.Errorf("%w. This verb is for OCI containers; for a sandbox, use `cordon %s`", err, meant)
	}
	return err
}

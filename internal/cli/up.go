package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/named/daemon"
	"github.com/cordon-sandbox/cordon/internal/supervisor/foreground"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

const namedCategory = "sandboxes that stay up"

type upOptions struct {
	sandboxOptions
	idleTimeout policy.Duration
	ownerPID    int
	tag         string
}

func upCommand(logs *ui.LogOptions, args []string) *cli.Command {
	o := &upOptions{sandboxOptions: sandboxOptions{logs: logs}}
	return &cli.Command{
		Name:      "up",
		Category:  namedCategory,
		Usage:     "make a sandbox for many commands, and return once it is ready",
		UsageText: "cordon up NAME [FLAGS]",
		Description: "Its /tmp, its loopback and its background processes last until `cordon down NAME`.\n" +
			"--timeout applies to each command, and the other limits to all together.",
		HideHelpCommand: true,
		Args:            true,
		Flags: slices.Concat([]cli.Flag{
			flags.Value("idle-timeout", "end it once no command has run for `TIME`, such as 30m",
				flags.Parsed(&o.idleTimeout)),
			o.denialsFlag(),
			o.eventsFlag(),
			flags.Value("owner-pid", "end it when process `PID` ends", o.setOwner),
			flags.Hidden("tag", &o.tag),
		}, o.flags(), o.outputFlags()),
		OnUsageError: o.onUsageError(args),
		Action: func(c *cli.Context) error {
			name, err := oneName(c)
			if err != nil {
				return o.refuse(err)
			}
			if parent := daemon.Parent(); parent != nil {
				o.supervise(name, named.Opener{Conn: control.NewPipeConn(nil, parent)})
				return nil
			}
			return o.finish(func() *report.Report { return o.startSupervisor(name) })
		},
	}
}

func (o *upOptions) setOwner(value string) error {
	pid, err := strconv.ParseInt(value, 10, 32)
	if err != nil || pid <= 0 {
		return errors.New("it takes the number of a process")
	}
	o.ownerPID = int(pid)
	return nil
}

// oneName returns the only argument of a subcommand.
func oneName(c *cli.Context) (string, error) {
	if c.NArg() != 1 {
		return "", fmt.Errorf("%s takes one name and no command, as in `%s`", c.Command.Name, c.Command.UsageText)
	}
	return c.Args().First(), nil
}

// startSupervisor runs this command line again as a daemon, and returns the report of its set-up.
func (o *upOptions) startSupervisor(name string) *report.Report {
	answers, err := daemon.Start()
	if err != nil {
		return report.Failure(err)
	}
	defer answers.Close()
	result, err := control.AwaitOpen(answers)
	if errors.Is(err, control.ErrEnded) {
		return report.Failure(errors.New("the sandbox's supervisor ended during set-up; --debug shows how far it got"))
	}
	ui.Show(policy.On(cmp.Or(o.quiet, new(named.IsQuiet(name)))), result.NoticeDetails...)
	return result
}

// supervise is the daemon's whole life.
func (o *upOptions) supervise(name string, parent named.Opener) {
	if err := o.openLog(); err != nil {
		parent.Refuse(err)
		return
	}
	request, err := o.request(nil)
	if err != nil {
		parent.Refuse(err)
		return
	}
	request.Name = name
	request.IdleTimeout = o.idleTimeout
	request.OwnerPID = o.ownerPID
	request.Tag = o.tag
	request.Detach = true
	serveNamed(request, parent)
}

// serveNamed makes this process the supervisor of a named sandbox, and returns when that has ended.
func serveNamed(request control.Request, opener named.Opener) {
	ctx := foreground.UntilSignal(ui.IgnoredSignals())
	if request.Detach {
		finish, err := daemon.Detach()
		if err != nil {
			opener.Refuse(err)
			return
		}
		opener.Ready = finish
	}
	named.Serve(ctx, request, opener)
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/internal/named/daemon"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

type upOptions struct {
	sandboxOptions
	idle     policy.Duration
	ownerPID int
}

func upCommand(logs *logOptions, args []string) *cli.Command {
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
			valueFlag("idle-timeout", "end it once no command has run for `TIME`, such as 30m", parsed(o.idle.UnmarshalText)),
			o.denialsFlag(),
			valueFlag("owner-pid", "end it when process `PID` ends", o.setOwner),
		}, o.flags(), o.outputFlags()),
		OnUsageError: o.onUsageError(args),
		Action: func(c *cli.Context) error {
			if parent := daemon.FindParent(); parent != nil {
				o.host(c.Args().First(), parent)
				return nil
			}
			return o.up(c)
		},
	}
}

func (o *upOptions) setOwner(value string) error {
	pid, err := strconv.ParseInt(value, 10, 32)
	if o.ownerPID = int(pid); err != nil || pid <= 0 {
		return errors.New("it takes the number of a process")
	}
	return nil
}

// oneName returns the only argument of a subcommand.
func oneName(c *cli.Context) (string, error) {
	if c.NArg() != 1 {
		return "", fmt.Errorf("%s takes one name and no command, as in `%s`", c.Command.Name, c.Command.UsageText)
	}
	return c.Args().First(), nil
}

// up starts the daemon, and passes on how its set-up went.
func (o *upOptions) up(c *cli.Context) error {
	start := func() (reply embed.Reply) {
		_, err := oneName(c)
		var answer []byte
		if err == nil {
			answer, err = daemon.Start()
		}
		if err = cmp.Or(err, json.Unmarshal(answer, &reply)); err != nil {
			return embed.Reply{Report: failure(err)}
		}
		return reply
	}
	if o.embedded != "" {
		caller, err := o.findCaller()
		if err != nil {
			return err
		}
		return caller.finish(start())
	}
	return o.reported(func() *report.Report {
		result := start().Report
		newSupervisor(o.quiet).Show(result)
		return result
	})
}

// host is the daemon's whole life.
func (o *upOptions) host(name string, parent *daemon.Parent) {
	ready := func(result *report.Report, info *remote.Info) error {
		answer, err := json.Marshal(embed.Reply{Report: result, Sandbox: info})
		return errors.Join(err, parent.Answer(answer))
	}
	request, err := o.hostRequest()
	if err = cmp.Or(err, parent.Detach()); err != nil {
		_ = ready(failure(err), nil) // there is nothing to end
		return
	}
	hosting := supervisor.Hosting{Name: name, IdleTimeout: time.Duration(o.idle), OwnerPID: o.ownerPID, Ready: ready}
	newSupervisor(true).Host(context.Background(), request, hosting)
}

func (o *upOptions) hostRequest() (request supervisor.Request, err error) {
	if err = o.openLog(); err == nil {
		request, err = o.request(nil)
	}
	if o.embedded == "" {
		return request, err
	}
	caller, callerErr := o.findCaller()
	if callerErr == nil {
		callerErr = caller.addTo(&request)
	}
	return request, cmp.Or(callerErr, err)
}

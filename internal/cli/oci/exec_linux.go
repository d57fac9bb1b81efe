//go:build cgo

package oci

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/report"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

// execOptions holds exec's flags. All from cwd on change the spec's own
// process, and are not read with --process.
type execOptions struct {
	ociruntime.ExecOptions
	file string

	cwd, user, label, apparmor string
	env, capabilities          []string
	groups                     []uint32
	terminal                   bool
	noNewPrivileges            *bool
}

func execCommand() subcommand {
	o := &execOptions{}
	return subcommand{
		name:      "exec",
		usage:     "run one more process in a container",
		argsUsage: "ID COMMAND [ARG...]",
		minArgs:   1,
		maxArgs:   -1,
		flags:     o.flags(),
		do: func(r ociruntime.Runtime, args cli.Args) error {
			process, err := o.process(r, args)
			if err != nil {
				return &ui.Exit{Status: statusExecFailed, Err: err}
			}
			status, err := r.Exec(args.First(), process, o.ExecOptions)
			if errors.Is(err, ociruntime.ErrNotExecutable) {
				status = report.StatusNotExecutable
			} else if err != nil {
				status = statusExecFailed
			}
			return &ui.Exit{Status: status, Err: err}
		},
	}
}

func (o *execOptions) flags() []cli.Flag {
	return append([]cli.Flag{
		flags.Text("process", "take the whole process from the JSON in `FILE`, in place of COMMAND", &o.file, "p"),
		flags.Switch("detach", "return once the process runs", &o.Detach, "d"),
		flags.Switch("tty", "give it a terminal", &o.terminal, "t"),
		flags.Text("cwd", "start it in `DIR`", &o.cwd),
		flags.Value("env", "set a variable to `NAME=VALUE`; repeatable", flags.Collect(&o.env), "e"),
		flags.Text("user", "run it as `UID[:GID]`", &o.user, "u"),
		flags.Value("additional-gids", "add it to the group `GID`; repeatable", o.addGroup, "g"),
		flags.Value("cap", "give it the capability `NAME` too; repeatable", flags.Collect(&o.capabilities), "c"),
		flags.Option("no-new-privs", "keep it from gaining privileges", &o.noNewPrivileges),
		flags.Text("process-label", "give it the SELinux label `LABEL`", &o.label),
		flags.Text("apparmor", "confine it with the AppArmor profile `NAME`", &o.apparmor),
		flags.Value("cgroup", "run it in the existing sub-cgroup `[CONTROLLER:]PATH`; repeatable",
			flags.Collect(&o.Cgroups)),
		flags.Switch("ignore-paused", "wait for a paused container to resume", &o.IgnorePaused),
	}, attachmentFlags(&o.Attachment)...)
}

func (o *execOptions) addGroup(text string) error {
	gid, err := parseID(text)
	o.groups = append(o.groups, gid)
	return err
}

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a numeric id", text)
	}
	return uint32(id), nil
}

func (o *execOptions) process(r ociruntime.Runtime, args cli.Args) (*specs.Process, error) {
	if o.file != "" {
		return specs.LoadProcess(o.file)
	}
	p, err := r.SpecProcess(args.First())
	if err != nil {
		return nil, err
	}
	p.Args = args.Tail()
	if len(p.Args) == 0 {
		return nil, errors.New("exec needs a command after the id, or --process")
	}
	p.Terminal = o.terminal
	p.Cwd = cmp.Or(o.cwd, p.Cwd)
	p.Env = append(p.Env, o.env...)
	p.SelinuxLabel = cmp.Or(o.label, p.SelinuxLabel)
	p.ApparmorProfile = cmp.Or(o.apparmor, p.ApparmorProfile)
	p.NoNewPrivileges = *cmp.Or(o.noNewPrivileges, &p.NoNewPrivileges)
	p.User.AdditionalGids = append(p.User.AdditionalGids, o.groups...)
	p.AddCapabilities(o.capabilities)
	if o.user == "" {
		return p, nil
	}
	uid, gid, hasGroup := strings.Cut(o.user, ":")
	if p.User.UID, err = parseID(uid); err == nil && hasGroup {
		p.User.GID, err = parseID(gid)
	}
	if err != nil {
		return nil, fmt.Errorf("--user: %w", err)
	}
	return p, nil
}

//go:build cgo

package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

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

func execVerb() verb {
	o := &execOptions{}
	return verb{
		name: "exec", usage: "run one more process in a container", argsUsage: "ID COMMAND [ARG...]", minArgs: 1, maxArgs: -1,
		flags: o.flags(),
		do: func(r ociruntime.Runtime, args cli.Args) error {
			process, err := o.process(r, args)
			if err != nil {
				return &exit{status: statusExecFailed, err: err}
			}
			status, err := r.Exec(args.First(), process, o.ExecOptions)
			if err != nil {
				status = statusExecFailed
			}
			return &exit{status: status, err: err}
		},
	}
}

func (o *execOptions) flags() []cli.Flag {
	return append([]cli.Flag{
		textFlag("process", "take the whole process from the JSON in `FILE`, in place of COMMAND", &o.file, "p"),
		switchFlag("detach", "return once the process runs", &o.Detach, "d"),
		switchFlag("tty", "give it a terminal", &o.terminal, "t"),
		textFlag("cwd", "start it in `DIR`", &o.cwd),
		valueFlag("env", "set a variable to `NAME=VALUE`; repeatable", collect(&o.env), "e"),
		textFlag("user", "run it as `UID[:GID]`", &o.user, "u"),
		valueFlag("additional-gids", "add it to the group `GID`; repeatable", o.addGroup, "g"),
		valueFlag("cap", "give it the capability `NAME` too; repeatable", collect(&o.capabilities), "c"),
		optionFlag("no-new-privs", "keep it from gaining privileges", &o.noNewPrivileges),
		textFlag("process-label", "give it the SELinux label `LABEL`", &o.label),
		textFlag("apparmor", "confine it with the AppArmor profile `NAME`", &o.apparmor),
		valueFlag("cgroup", "run it in the existing sub-cgroup `[CONTROLLER:]PATH`; repeatable", collect(&o.Cgroups)),
		switchFlag("ignore-paused", "wait for a paused container to resume", &o.IgnorePaused),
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
	if p.Args = args.Tail(); len(p.Args) == 0 {
		return nil, errors.New("exec needs a command after the id, or --process")
	}
	p.Terminal, p.Cwd, p.Env = o.terminal, cmp.Or(o.cwd, p.Cwd), append(p.Env, o.env...)
	p.SelinuxLabel, p.ApparmorProfile = cmp.Or(o.label, p.SelinuxLabel), cmp.Or(o.apparmor, p.ApparmorProfile)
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

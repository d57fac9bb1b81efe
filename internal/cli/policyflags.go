package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan/glob"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// policyOptions holds the flags that shape a sandbox.
type policyOptions struct {
	policy policy.Policy
	dir    string
	files  []string
}

func (o *policyOptions) flags() []cli.Flag {
	p := &o.policy
	return []cli.Flag{
		flags.Value("workspace", "make `DIR` the writable folder, in place of the git checkout or the current folder",
			flags.Store(&p.Files.Workspace), "w"),
		flags.Value("cwd", "act as if started in `DIR`", flags.Store(&o.dir), "C"),
		flags.Value("write",
			"also let the command write `PATH`, a file or a folder, which is made if it ends in /; repeatable",
			flags.Collect(&p.Files.Write)),
		flags.Value("read", "show `PATH` or a glob, read-only; repeatable", flags.Collect(&p.Files.Read)),
		flags.Value("deny", "make `PATH` or a glob unreadable; repeatable", flags.Collect(&p.Files.Deny)),
		flags.Value("cow", "let it write `PATH`, and drop the writes; repeatable", flags.Collect(&p.Files.Cow)),
		flags.Value("cache", "let it write `DIR`, and keep the writes for this workspace, not for the host; repeatable",
			flags.Collect(&p.Files.Cache)),
		flags.Value("unguard",
			"lift the default guards in `DIR`, so that repositories there can be changed or removed; repeatable",
			flags.Collect(&p.Files.Unguard)),
		flags.Option("review", "hold its changes back, for \"cordon changes\" to show and apply", &p.Files.Review),
		flags.Option("no-undo", "keep no restore point for \"cordon undo\"", &p.Undo.Disable),
		flags.Option("discard-cache", "drop what this run writes to caches", &p.Files.DiscardCache),
		flags.Value("preset", "start from `PRESET`: workspace (the default), read-only, strict or plain",
			flags.Parsed(&p.Preset)),
		flags.Value("agent",
			"add what `AGENT` needs to run inside: its API, the use of its key, and a folder with your settings",
			flags.Parsed(&p.Agent)),
		flags.Value("policy", "start from the policy in `FILE`, TOML or JSON; repeatable", flags.Collect(&o.files)),
		flags.Value("net",
			"the network `MODE`: none, a loopback of its own (the default); ask, which asks you about each new host; "+
				"or host",
			flags.Parsed(&p.Net.Mode)),
		flags.Value("allow-host",
			"let it reach `HOST[:PORT]` through cordon's proxy: a name, *.suffix, address or range, by default on 80 "+
				"and 443; or a group such as @npm, @github or @registries; repeatable",
			flags.CollectParsed(&p.Net.AllowHosts, (*policy.Host).UnmarshalText)),
		flags.Value("deny-host", "refuse `HOST[:PORT]` even if it is allowed; repeatable",
			flags.CollectParsed(&p.Net.DenyHosts, (*policy.Host).UnmarshalText)),
		flags.Value("secret",
			"let it use a key without seeing it: with `NAME@HOST[:PORT]`, the variable holds a stand-in, which the "+
				"proxy swaps for that host alone; repeatable",
			flags.CollectParsed(&p.Net.Secrets, (*policy.Secret).UnmarshalText)),
		flags.Value("allow-request",
			"let a host take only the requests that some `RULE` names, as in 'GET example.com/docs/**'; repeatable",
			flags.CollectParsed(&p.Net.AllowRequests, (*policy.Request).UnmarshalText)),
		flags.Value("deny-request", "refuse the requests that `RULE` names even if they are allowed; repeatable",
			flags.CollectParsed(&p.Net.DenyRequests, (*policy.Request).UnmarshalText)),
		flags.Value("allow-push",
			"let git fetch a repository and push only to its `BRANCHES`, as in 'example.com/owner/repo:agent/*'; "+
				"repeatable",
			flags.CollectParsed(&p.Net.AllowPush, (*policy.Push).UnmarshalText)),
		flags.Value("publish",
			"show its `[HOSTPORT:]PORT` on the host's loopback, where 0 picks a free one; repeatable",
			flags.CollectParsed(&p.Net.Publish, (*policy.Publication).UnmarshalText)),
		flags.Value("forward", "let it reach `PORT` of the host's loopback; repeatable",
			flags.CollectParsed(&p.Net.Forward, (*policy.Port).Parse)),
		flags.Value("allow-socket", "let it connect to the host's Unix socket at `PATH`; repeatable",
			flags.Collect(&p.Allow.Sockets)),
		flags.Option("allow-ssh-agent", "let it sign and log in through ssh-agent, without seeing a key",
			&p.Allow.SSHAgent),
		flags.Option("allow-gpg-agent", "let it sign and decrypt through gpg-agent, without seeing a key",
			&p.Allow.GPGAgent),
		flags.Value("device", "let it open the device, or the folder of devices, at `PATH`; repeatable",
			flags.Collect(&p.Allow.Devices)),
		flags.Option("allow-ptrace", "let it debug its own processes", &p.Allow.Ptrace),
		flags.Option("allow-userns", "let it make user namespaces, as a browser's own sandbox does", &p.Allow.Userns),
		flags.Value("env", "set a variable, as `NAME=VALUE`; repeatable", o.setVariable),
		flags.Value("pass-env", "keep the variable `NAME` although it looks like a credential; repeatable",
			flags.Collect(&p.Env.Pass)),
		flags.Value("timeout", "send TERM to every process after `TIME`, such as 30s, and KILL two seconds later",
			flags.Parsed(&p.Limits.Timeout)),
		flags.Value("memory", "limit all processes to `SIZE` of memory, such as 2GiB", flags.Parsed(&p.Limits.Memory)),
		flags.Value("pids", "limit them to `N` processes and threads", p.Limits.Pids.Parse),
		flags.Value("cpus", "limit them to the time of `N` processors", p.Limits.CPUs.Parse),
		flags.Value("tmp-size", "limit all private folders to `SIZE` (default: a quarter of the host's memory)",
			flags.Parsed(&p.Limits.TmpSize)),
		flags.Value("backend", "confine with `BACKEND`: auto (the default), container, landlock, seatbelt or mxc",
			flags.Parsed(&p.Backend)),
		flags.Option("best-effort", "run without a rule that this host cannot enforce, and say so", &p.BestEffort),
	}
}

// pick returns the flags with these names.
func (o *policyOptions) pick(names ...string) []cli.Flag {
	return slices.DeleteFunc(o.flags(), func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
}

// explainFixed says so if err is about a flag that only `up` takes.
func (o *policyOptions) explainFixed(err error) error {
	name, unknown := flags.Unknown(err)
	switch {
	case !unknown || flags.Width(o.flags(), name) == 0 && name != "denials" && name != "events":
		return err
	case slices.Contains(lateFlags, name):
		return fmt.Errorf("%s is for `cordon up` and `cordon allow`", flags.Dashed(name))
	default:
		return fmt.Errorf("%s is fixed when a sandbox comes up, so only `cordon up` takes it", flags.Dashed(name))
	}
}

func (o *policyOptions) setVariable(entry string) error {
	name, value, found := strings.Cut(entry, "=")
	if !found || name == "" {
		return errors.New("it takes NAME=VALUE, and --pass-env keeps a variable of the caller's")
	}
	if o.policy.Env.Set == nil {
		o.policy.Env.Set = map[string]string{}
	}
	o.policy.Env.Set[name] = value
	return nil
}

// request loads the policy files, and lays the flags over them.
func (o *policyOptions) request(args []string) (control.Request, error) {
	dir, err := control.Absolute(o.dir)
	if err != nil {
		return control.Request{}, err
	}
	request := control.Request{Dir: dir, Args: args, TypedDenials: slices.Clone(o.policy.Files.Deny)}
	for _, file := range o.files {
		file = paths.Anchor(file, dir)
		if home, err := os.UserHomeDir(); err == nil && paths.StartsAtHome(file) {
			file = home + file[1:]
		}
		if err := fdpath.CheckInherited(file); err != nil {
			return request, report.WithCode(report.CodeBadPolicy, fmt.Errorf("--policy: %w", err))
		}
		loaded, err := policy.Load(file)
		if err != nil {
			return request, report.WithCode(report.CodeBadPolicy, fmt.Errorf("--policy: %w", err))
		}
		request.Policy = request.Policy.Merge(loaded)
		request.PolicyFiles = append(request.PolicyFiles, file)
	}
	// A Policy's paths start at the workspace, and a flag's where the shell's do.
	// A glob for any depth covers the whole workspace either way.
	files, allow := o.policy.Files, o.policy.Allow
	for _, list := range [][]string{
		files.Write, files.Read, files.Deny, files.Cow, files.Cache, files.Unguard, allow.Sockets, allow.Devices,
	} {
		for i, path := range list {
			if !strings.HasPrefix(path, "**/") {
				list[i] = paths.Anchor(path, dir)
			}
		}
	}
	request.Policy = request.Policy.Merge(o.policy)
	// A denied pattern for a name covers the whole workspace too, besides this directory, which may lie outside.
	for _, typed := range request.TypedDenials {
		if glob.IsNamePattern(typed) {
			request.Policy.Files.Deny = append(request.Policy.Files.Deny, typed)
		}
	}
	return request, nil
}

// checkOutputDir refuses a directory for cordon's own files that a command may have
// turned into a link to elsewhere.
func (o *policyOptions) checkOutputDir(output string) error {
	dir, _ := control.Absolute(o.dir) // If it is gone, the run says so.
	writable := []string{dir, paths.Anchor(o.policy.Files.Workspace, dir)}
	for _, path := range o.policy.Files.Write {
		writable = append(writable, paths.Anchor(path, dir))
	}
	return hostfs.Current(dir).CheckLinks(output, writable...)
}

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan"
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
		valueFlag("workspace", "make `DIR` the writable folder, in place of the git checkout or the current folder", store(&p.Files.Workspace), "w"),
		valueFlag("cwd", "act as if started in `DIR`", store(&o.dir), "C"),
		valueFlag("write", "also let the command write `PATH`, a file or a folder; repeatable", collect(&p.Files.Write)),
		valueFlag("read", "make `PATH` or a glob read-only; repeatable", collect(&p.Files.Read)),
		valueFlag("deny", "make `PATH` or a glob unreadable; repeatable", collect(&p.Files.Deny)),
		valueFlag("cow", "let it write `PATH`, and drop the writes; repeatable", collect(&p.Files.Cow)),
		valueFlag("cache", "let it write `DIR`, and keep the writes for this workspace, not for the host; repeatable", collect(&p.Files.Cache)),
		valueFlag("unguard", "lift the default guards in `DIR`, so that repositories there can be changed or removed; repeatable", collect(&p.Files.Unguard)),
		optionFlag("review", "hold its changes back, for \"cordon changes\" to show and apply", &p.Files.Review),
		optionFlag("discard-cache", "drop what this run writes to caches", &p.Files.DiscardCache),
		valueFlag("preset", "start from `PRESET`: workspace (the default), read-only, strict or plain", parsed(p.Preset.UnmarshalText)),
		valueFlag("agent", "add what `AGENT` needs to run inside, which is claude, codex or gemini: its API, its key and a folder that lasts", parsed(p.Agent.UnmarshalText)),
		valueFlag("policy", "start from the policy in `FILE`, TOML or JSON; repeatable", collect(&o.files)),
		valueFlag("net", "the network `MODE`: none, a loopback of its own (the default); or host", parsed(p.Net.Mode.UnmarshalText)),
		valueFlag("allow-host", "let it reach `HOST[:PORT]` through cordon's proxy: a name, *.suffix, address or range, by default on 80 and 443; repeatable", collectParsed(&p.Net.AllowHosts, (*policy.Host).UnmarshalText)),
		valueFlag("deny-host", "refuse `HOST[:PORT]` even if it is allowed; repeatable", collectParsed(&p.Net.DenyHosts, (*policy.Host).UnmarshalText)),
		valueFlag("publish", "show its `[HOSTPORT:]PORT` on the host's loopback; repeatable", collectParsed(&p.Net.Publish, (*policy.Publication).UnmarshalText)),
		valueFlag("forward", "let it reach `PORT` of the host's loopback; repeatable", collectParsed(&p.Net.Forward, (*policy.Port).Parse)),
		valueFlag("allow-socket", "let it connect to the host's Unix socket at `PATH`; repeatable", collect(&p.Allow.Sockets)),
		optionFlag("allow-ssh-agent", "let it sign and log in through ssh-agent, without seeing a key", &p.Allow.SSHAgent),
		valueFlag("device", "let it open the device, or the folder of devices, at `PATH`; repeatable", collect(&p.Allow.Devices)),
		optionFlag("allow-ptrace", "let it debug its own processes", &p.Allow.Ptrace),
		optionFlag("allow-userns", "let it make user namespaces, as a browser's own sandbox does", &p.Allow.Userns),
		valueFlag("env", "set a variable, as `NAME=VALUE`; repeatable", o.setVariable),
		valueFlag("pass-env", "keep the variable `NAME` although it looks like a credential; repeatable", collect(&p.Env.Pass)),
		valueFlag("timeout", "send TERM to every process after `TIME`, such as 30s, and KILL two seconds later", parsed(p.Limits.Timeout.UnmarshalText)),
		valueFlag("memory", "limit all processes to `SIZE` of memory, such as 2GiB", parsed(p.Limits.Memory.UnmarshalText)),
		valueFlag("pids", "limit them to `N` processes and threads", p.Limits.Pids.Parse),
		valueFlag("cpus", "limit them to the time of `N` processors", p.Limits.CPUs.Parse),
		valueFlag("tmp-size", "limit each private folder to `SIZE` (default: a quarter of the host's memory)", parsed(p.Limits.TmpSize.UnmarshalText)),
		valueFlag("backend", "confine with `BACKEND`: auto (the default), container, landlock, seatbelt or mxc", parsed(p.Backend.UnmarshalText)),
		optionFlag("best-effort", "run without a rule that this host cannot enforce, and say so", &p.BestEffort),
	}
}

// pick returns the flags with these names.
func (o *policyOptions) pick(names ...string) []cli.Flag {
	return slices.DeleteFunc(o.flags(), func(flag cli.Flag) bool { return !slices.Contains(names, flag.Names()[0]) })
}

// explainFixed says so if err is about a flag that only `up` takes.
func (o *policyOptions) explainFixed(err error) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	switch {
	case !unknown || flagWidth(o.flags(), name) == 0 && name != "denials":
		return err
	case slices.Contains(routeFlags, name):
		return fmt.Errorf("%s is for `cordon up` and `cordon allow`", dashed(name))
	default:
		return fmt.Errorf("%s is fixed when a sandbox comes up, so only `cordon up` takes it", dashed(name))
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

func (o *policyOptions) request(args []string) (control.Request, error) {
	dir, err := control.Absolute(o.dir)
	if err != nil {
		return control.Request{}, err
	}
	request := control.Request{Dir: dir, Args: args}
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
		request.Policy, request.PolicyFiles = request.Policy.Merge(loaded), append(request.PolicyFiles, file)
	}
	// A Policy's paths start at the workspace, and a flag's where the shell's do.
	// A glob for any depth covers the whole workspace either way.
	files, allow := o.policy.Files, o.policy.Allow
	for _, list := range [][]string{files.Write, files.Read, files.Deny, files.Cow, files.Cache, files.Unguard, allow.Sockets, allow.Devices} {
		for i, path := range list {
			if !strings.HasPrefix(path, "**/") {
				list[i] = paths.Anchor(path, dir)
			}
		}
	}
	request.Policy = request.Policy.Merge(o.policy)
	return request, nil
}

// checkOutputDir refuses a directory for cordon's own files that a command may have
// turned into a link to elsewhere.
func (o *policyOptions) checkOutputDir(output string) error {
	dir, _ := control.Absolute(o.dir) // if it is gone, the run says so
	writable := []string{dir, paths.Anchor(o.policy.Files.Workspace, dir)}
	for _, path := range o.policy.Files.Write {
		writable = append(writable, paths.Anchor(path, dir))
	}
	return plan.ThisHost(dir).CheckLinks(output, writable...)
}

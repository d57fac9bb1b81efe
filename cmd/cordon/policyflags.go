package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/policy"
)

// policyOptions holds the flags that shape a sandbox.
type policyOptions struct {
	policy    policy.Policy
	dir, file string
}

func (o *policyOptions) flags() []cli.Flag {
	p := &o.policy
	return []cli.Flag{
		valueFlag("workspace", "make `DIR` the writable folder, in place of the git checkout or the current folder", store(&p.Files.Workspace), "w"),
		valueFlag("cwd", "act as if started in `DIR`", store(&o.dir), "C"),
		valueFlag("write", "also let the command write `PATH`, a file or a folder; repeatable", collect(&p.Files.Write)),
		valueFlag("net", "`none|host`: a loopback of its own (the default), or the host's network", parsed(p.Net.Mode.UnmarshalText)),
		valueFlag("env", "set a variable to `NAME=VALUE`; repeatable", o.setVariable),
		valueFlag("pass-env", "keep the variable `NAME` although it looks like a credential; repeatable", collect(&p.Env.Pass)),
		valueFlag("timeout", "send TERM to every process after `TIME`, such as 30s, and KILL two seconds later", parsed(p.Limits.Timeout.UnmarshalText)),
		valueFlag("backend", "confine with `auto|container`", parsed(p.Backend.UnmarshalText)),
		valueFlag("policy", "start from the policy in `FILE`", store(&o.file)),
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

// workDir returns the folder that relative paths in flags start at.
func (o *policyOptions) workDir() (string, error) {
	if filepath.IsAbs(o.dir) {
		return o.dir, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("the current folder is gone (%w); change to another, or pass -C", err)
	}
	if o.dir == "" {
		return dir, nil
	}
	return dir + string(filepath.Separator) + o.dir, nil
}

func (o *policyOptions) request(args []string) (supervisor.Request, error) {
	dir, err := o.workDir()
	if err != nil {
		return supervisor.Request{}, err
	}
	var base policy.Policy
	if o.file != "" {
		if base, err = policy.Load(paths.Anchor(o.file, dir)); err != nil {
			return supervisor.Request{}, fmt.Errorf("--policy: %w", err)
		}
	}
	for i, path := range o.policy.Files.Write {
		o.policy.Files.Write[i] = paths.Anchor(path, dir)
	}
	return supervisor.Request{Policy: base.Merge(o.policy), Dir: dir, Args: args}, nil
}

// checkOutputDir refuses a folder for cordon's own files that a command may have
// turned into a link to elsewhere.
func (o *policyOptions) checkOutputDir(output string) error {
	dir, _ := o.workDir() // if it is gone, the run says so
	writable := []string{dir, paths.Anchor(o.policy.Files.Workspace, dir)}
	for _, path := range o.policy.Files.Write {
		writable = append(writable, paths.Anchor(path, dir))
	}
	return plan.ThisHost(dir).CheckLinks(output, writable...)
}

// Package prepare turns a request in the style of Gemini CLI's sandbox managers into
// a command line that runs it in cordon, for an agent that spawns commands itself.
package prepare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/compat/agent"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// maxOrderSize is what Linux takes as one argument.
const maxOrderSize = 128<<10 - 1

// Options are the embedding program's, which is trusted as a Request is not.
type Options struct {
	// Policy is the sandbox that a Request adds to. Without a workspace in it, that
	// follows from the Request's Cwd.
	Policy policy.Policy
	// PolicyFiles and Binary are as in [sandbox.Cmd].
	PolicyFiles []string
	Binary      string
}

// A Spawn is a process to start. It needs no file and no clean-up, and can be started again.
type Spawn struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Env is its whole environment.
	Env map[string]string `json:"env"`
	// Cwd is where the command will start, wherever Program does.
	Cwd string `json:"cwd"`
}

// Command returns the process that runs a request in a sandbox. It refuses a request
// for what options, the user's own policy or cordon's defaults hide, guard or restrict.
func Command(ctx context.Context, request Request, options Options) (Spawn, error) {
	if err := request.check(); err != nil {
		return Spawn{}, err
	}
	dir, err := filepath.Abs(request.Cwd)
	if err != nil {
		return Spawn{}, fmt.Errorf("cwd: %w", err)
	}
	permissions := request.permissions()
	asked, err := grants(permissions, dir)
	if err != nil {
		return Spawn{}, err
	}
	base := sandbox.CommandContext(ctx, request.Command)
	base.Policy, base.PolicyFiles, base.Binary, base.Dir = options.Policy, options.PolicyFiles, options.Binary, dir
	found, err := checkGrants(base, asked)
	if err == nil && options.Policy.Files.Workspace == "" {
		err = checkWorkspace(ctx, found)
	}
	if err != nil {
		return Spawn{}, err
	}
	spawn := Spawn{Program: found.Binary, Cwd: dir}
	spawn.Env, asked.Env = environment(request.Env, permissions.Sanitization, found.Policy)
	order, err := json.Marshal(control.Request{
		Policy: asked.Merge(options.Policy), PolicyFiles: options.PolicyFiles, OwnEnv: ownVariables(os.Environ()),
	})
	if err != nil {
		return Spawn{}, fmt.Errorf("policy: %w", err)
	}
	if len(order) > maxOrderSize {
		return Spawn{}, fmt.Errorf("the rules take %d bytes, and a command line has room for %d; name folders in place of files", len(order), maxOrderSize)
	}
	spawn.Args = slices.Concat([]string{"sandbox", "--" + control.PreparedFlag, string(order), "-C", dir, "--", request.Command}, request.Args)
	return spawn, nil
}

// grants returns the rules that permissions stand for.
func grants(permissions Permissions, dir string) (p policy.Policy, err error) {
	locate := func(path string) (absolute string, exists bool) {
		if absolute = filepath.Clean(path); !filepath.IsAbs(path) {
			absolute = filepath.Join(dir, path)
		}
		_, err := os.Stat(absolute)
		return absolute, err == nil && path != ""
	}
	for _, path := range permissions.AllowedPaths {
		absolute, exists := locate(path)
		if !exists && path != "" {
			absolute, exists = locate(filepath.Dir(absolute))
			if home, _ := os.UserHomeDir(); paths.IsRoot(absolute) || absolute == filepath.Clean(home) {
				return p, fmt.Errorf("allowedPaths: %s is missing, and its folder is too much to make writable unasked; create it first", path)
			}
		}
		if exists {
			p.Files.WriteIfExists = append(p.Files.WriteIfExists, absolute)
		}
	}
	for _, path := range permissions.Additional.FileSystem.Write {
		if absolute, exists := locate(path); exists {
			p.Files.WriteIfExists = append(p.Files.WriteIfExists, absolute)
		}
	}
	for _, path := range permissions.Additional.FileSystem.Read {
		// As in Gemini CLI, a path in both lists is writable.
		if absolute, exists := locate(path); exists && !slices.Contains(p.Files.WriteIfExists, absolute) {
			p.Files.Read = append(p.Files.Read, absolute)
		}
	}
	if permissions.NetworkAccess {
		p.Net.Mode = policy.NetHost
	}
	return p, nil
}

// checkGrants resolves the sandbox without them. A rule of their own would beat the one that protects a path.
func checkGrants(base *sandbox.Cmd, asked policy.Policy) (*sandbox.Resolution, error) {
	wanted := slices.Concat(asked.Files.WriteIfExists, asked.Files.Read)
	found, err := base.Resolve(wanted...)
	if err != nil {
		return nil, err
	}
	for i, path := range found.Paths {
		var wall string
		switch writes := i < len(asked.Files.WriteIfExists) && !path.Writable; {
		case isHidden(path):
			wall = "hides"
		case writes && path.Guarded:
			wall = "guards"
		case writes && (path.Restricted || found.Policy.Preset == policy.PresetReadOnly):
			wall = "keeps read-only"
		default:
			continue
		}
		return nil, fmt.Errorf("the request asks for %s, which the sandbox %s; only a flag or a policy can lift that", wanted[i], wall)
	}
	if asked.Net.Mode == policy.NetHost && limitsNetwork(found.Policy) {
		return nil, errors.New("the request asks for the whole network, but the policy closes it or names hosts or ports; drop one of the two")
	}
	return found, nil
}

func limitsNetwork(p policy.Policy) bool {
	routes := len(p.Net.AllowHosts) + len(p.Net.DenyHosts) + len(p.Net.Publish) + len(p.Net.Forward)
	return p.Net.Mode == policy.NetNone || p.Net.Mode == "" && (routes > 0 || p.Agent != "")
}

// isHidden lets a request have the host's /tmp, but not /run, where sessions keep their tokens.
func isHidden(path sandbox.Path) bool {
	return !path.Visible && (!path.Private || paths.Within(path.Real, "/run"))
}

// checkWorkspace keeps a cwd in a credential store from opening that as the workspace.
func checkWorkspace(ctx context.Context, found *sandbox.Resolution) error {
	elsewhere := sandbox.CommandContext(ctx, "")
	elsewhere.Binary, elsewhere.ReadOnly, elsewhere.Policy.Preset = found.Binary, true, policy.PresetReadOnly
	elsewhere.Dir = filepath.VolumeName(found.Workspace) + string(filepath.Separator)
	seen, err := elsewhere.Resolve(found.Workspace)
	if err == nil && (isHidden(seen.Paths[0]) || seen.Paths[0].Guarded) {
		return fmt.Errorf("cwd would make %s the workspace, which the sandbox hides or guards; name the workspace with -w", found.Workspace)
	}
	return err
}

// steering start the names that would act on cordon's own process, before it could put them aside.
var steering = []string{"LD_", "DYLD_", "GCONV_PATH", "_CORDON", "_LIBCONTAINER"}

// environment returns the variables to spawn with, and what the sandbox must do besides.
func environment(given map[string]string, config Sanitization, trusted policy.Policy) (env map[string]string, rules policy.Env) {
	env, rules.Set = Scrub(given, config), map[string]string{}
	needs, _ := agent.NeedsOf(trusted.Agent) // no agent has no keys
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(trusted.Env.Pass, name) || slices.Contains(needs.Keys, name) || name == "SSH_AUTH_SOCK" && policy.On(trusted.Allow.SSHAgent) {
			env[name] = given[name]
		}
		switch value, kept := env[name]; {
		case !kept:
		case strings.HasPrefix(strings.ToUpper(name), ownPrefix):
			rules.Pass = append(rules.Pass, name)
		case slices.ContainsFunc(steering, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			delete(env, name)
			if _, isSet := trusted.Env.Set[name]; !isSet && trusted.Preset != policy.PresetStrict && !credential.InVariable(name, value) {
				rules.Set[name] = value
			}
		}
	}
	return env, rules
}

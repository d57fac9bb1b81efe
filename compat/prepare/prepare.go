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
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// maxArgumentSize is what Linux takes as one argument.
const maxArgumentSize = 128<<10 - 1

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
	base.Policy = options.Policy
	base.PolicyFiles = options.PolicyFiles
	base.Binary = options.Binary
	base.Dir = dir
	found, err := checkGrants(base, asked)
	if err != nil {
		return Spawn{}, err
	}
	if options.Policy.Files.Workspace == "" {
		if err := checkWorkspace(ctx, found); err != nil {
			return Spawn{}, err
		}
	}
	spawn := Spawn{Program: found.Binary, Cwd: dir}
	spawn.Env, asked.Env = environment(request.Env, permissions.Sanitization, found.Policy)
	rules, err := json.Marshal(control.Request{
		Policy: asked.Merge(options.Policy), PolicyFiles: options.PolicyFiles, OwnEnv: ownVariables(os.Environ()),
	})
	if err != nil {
		return Spawn{}, fmt.Errorf("policy: %w", err)
	}
	if len(rules) > maxArgumentSize {
		return Spawn{}, fmt.Errorf("the rules take %d bytes, and a command line has room for %d; "+
			"name folders in place of files", len(rules), maxArgumentSize)
	}
	spawn.Args = slices.Concat([]string{"sandbox", "--" + control.PreparedFlag, string(rules), "-C", dir, "--"},
		[]string{request.Command}, request.Args)
	return spawn, nil
}

// grants returns the rules that permissions stand for.
func grants(permissions Permissions, dir string) (p policy.Policy, err error) {
	locate := func(path string) (absolute string, exists bool) {
		absolute = filepath.Clean(path)
		if !filepath.IsAbs(path) {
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
				return p, fmt.Errorf("allowedPaths: %s is missing, "+
					"and its folder is too much to make writable unasked; create it first", path)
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

// checkGrants refuses a grant on what the sandbox protects. It resolves the sandbox without
// the grants, since a grant's own rule would override the protecting one.
func checkGrants(base *sandbox.Cmd, asked policy.Policy) (*sandbox.Resolution, error) {
	wanted := slices.Concat(asked.Files.WriteIfExists, asked.Files.Read)
	found, err := base.Resolve(wanted...)
	if err != nil {
		return nil, err
	}
	for i, path := range found.Paths {
		var restriction string
		switch writes := i < len(asked.Files.WriteIfExists) && !path.Writable; {
		case isHidden(path):
			restriction = "hides"
		case writes && path.Guarded:
			restriction = "guards"
		case writes && (path.Restricted || found.Policy.Preset == policy.PresetReadOnly):
			restriction = "keeps read-only"
		default:
			continue
		}
		return nil, fmt.Errorf("the request asks for %s, which the sandbox %s; "+
			"only a flag or a policy can lift that", wanted[i], restriction)
	}
	if asked.Net.Mode == policy.NetHost && limitsNetwork(found.Policy) {
		return nil, errors.New("the request asks for the whole network, " +
			"but the policy closes it or names hosts or ports; drop one of the two")
	}
	return found, nil
}

func limitsNetwork(p policy.Policy) bool {
	routes := len(p.Net.AllowHosts) + len(p.Net.DenyHosts) + len(p.Net.Publish) + len(p.Net.Forward)
	routes += len(p.Net.Secrets) + len(p.Net.AllowRequests) + len(p.Net.DenyRequests) + len(p.Net.AllowPush)
	return p.Net.Mode == policy.NetNone || p.Net.Mode == policy.NetAsk ||
		p.Net.Mode == "" && (routes > 0 || p.Agent != "")
}

// isHidden lets a request have the user's files and the host's /tmp, but not /run, where sessions keep their tokens.
func isHidden(path sandbox.Path) bool {
	return !path.Visible && !path.Closed && (!path.Private || paths.Within(path.Real, "/run"))
}

// checkWorkspace keeps a cwd in a credential store from opening that as the workspace.
func checkWorkspace(ctx context.Context, found *sandbox.Resolution) error {
	elsewhere := sandbox.CommandContext(ctx, "")
	elsewhere.Binary = found.Binary
	elsewhere.ReadOnly = true
	elsewhere.Policy.Preset = policy.PresetReadOnly
	elsewhere.Dir = filepath.VolumeName(found.Workspace) + string(filepath.Separator)
	seen, err := elsewhere.Resolve(found.Workspace)
	if err == nil && (isHidden(seen.Paths[0]) || seen.Paths[0].Guarded) {
		return fmt.Errorf("cwd would make %s the workspace, which the sandbox hides or guards; "+
			"name the workspace with -w", found.Workspace)
	}
	return err
}

// startupPrefixes start the names of the variables that would act on cordon's own process as it
// starts. They reach the command through the policy instead.
var startupPrefixes = []string{"LD_", "DYLD_", "GCONV_PATH", "_CORDON", "_LIBCONTAINER"}

// environment returns the variables to spawn with, and what the sandbox must do besides.
func environment(given map[string]string, config Sanitization, trusted policy.Policy) (map[string]string, policy.Env) {
	env := Scrub(given, config)
	rules := policy.Env{Set: map[string]string{}}
	needs, _ := agent.NeedsOf(trusted.Agent) // Without an agent there are no keys.
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(trusted.Env.Pass, name) || slices.Contains(needs.Keys, name) ||
			name == "SSH_AUTH_SOCK" && policy.On(trusted.Allow.SSHAgent) {
			env[name] = given[name]
		}
		switch value, kept := env[name]; {
		case !kept:
		case strings.HasPrefix(strings.ToUpper(name), ownPrefix):
			rules.Pass = append(rules.Pass, name)
		case slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			delete(env, name)
			_, isSet := trusted.Env.Set[name]
			if !isSet && trusted.Preset != policy.PresetStrict && !credential.InVariable(name, value) {
				rules.Set[name] = value
			}
		}
	}
	return env, rules
}

// ownVariables returns the variables in environ that may affect cordon itself. It leaves
// out credentials, since the result goes on a command line.
func ownVariables(environ []string) (own []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		matters := env.SaysWhere(name, value) || strings.HasPrefix(name, "CORDON_")
		if matters && credential.InVariable(name, value) {
			// A path that exists, as in GOOGLE_APPLICATION_CREDENTIALS, is where a secret lies and not the secret.
			_, err := os.Lstat(value)
			matters = err == nil
		}
		if matters {
			own = append(own, entry)
		}
	}
	return own
}

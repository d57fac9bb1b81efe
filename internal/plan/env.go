package plan

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/policy"
)

// strictVariables are the patterns of all that the strict preset passes.
var strictVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "TERM", "COLORTERM", "NO_COLOR",
}

// isGiven reports whether the user set or passed a variable.
func (r *resolver) isGiven(name string) bool {
	_, set := r.policy.Env.Set[name]
	return set || slices.ContainsFunc(r.policy.Env.Pass, func(passed string) bool {
		return passed == name || r.host.System == Windows && strings.EqualFold(passed, name)
	})
}

func (r *resolver) passes(name, value string) bool {
	if r.isPlain() || r.isGiven(name) || name == sshAgentVariable && policy.On(r.policy.Allow.SSHAgent) {
		return true
	}
	listed := slices.ContainsFunc(strictVariables, func(pattern string) bool {
		matched, err := filepath.Match(pattern, name)
		return matched && err == nil
	})
	listed = listed || r.host.System == Windows && slices.Contains(windowsVariables, strings.ToUpper(name))
	return (listed || !r.isStrict()) && !credential.InVariable(name, value)
}

// incoming returns the value that a variable has once it is set or scrubbed, or "".
func (r *resolver) incoming(name string) string {
	value, _ := lookupVariable(r.options.Environ, name)
	if !r.passes(name, value) {
		value = ""
	}
	return cmp.Or(r.policy.Env.Set[name], value)
}

// buildEnvironment keeps the bytes and the order of the variables that stay.
func (r *resolver) buildEnvironment() error {
	var env, scrubbed []string
	asked := r.policy.Env
	for _, name := range slices.Concat(asked.Pass, slices.Collect(maps.Keys(asked.Set))) {
		if name == "" || strings.ContainsAny(name, "=*\x00") {
			shown, _, _ := strings.Cut(name, "=") // what follows may be a secret
			return fmt.Errorf("bad variable name at %q; --pass-env takes one whole NAME, and --env takes NAME=VALUE", shown)
		}
	}
	for _, entry := range r.options.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if r.plan.Routes.ProxyPort != 0 && namesAProxy(name) && !r.isGiven(name) {
			continue
		}
		if r.passes(name, value) {
			env = append(env, entry)
		} else {
			scrubbed = append(scrubbed, name)
		}
	}
	for _, vital := range []string{"PATH", "HOME"} {
		if slices.Contains(scrubbed, vital) {
			r.addNotice(notice.VariableScrubbed(vital))
		}
	}
	if _, counted := lookupVariable(env, "GIT_CONFIG_COUNT"); counted {
		env = mendGitConfig(env, scrubbed)
	}
	if pwd, isSet := lookupVariable(env, "PWD"); isSet && pwd != r.host.Dir {
		env = setVariable(env, "PWD", r.logicalDir())
	}
	given := slices.Sorted(maps.Keys(asked.Set))
	for _, name := range given {
		if strings.Contains(asked.Set[name], "\x00") {
			return fmt.Errorf("the value of %s holds a NUL byte, which no variable can", name)
		}
		env = setVariable(env, name, asked.Set[name])
	}
	// Cordon only adds to these two.
	r.plan.Given = slices.DeleteFunc(given, func(name string) bool { return name == "GOPROXY" || name == "GIT_SSH_COMMAND" })
	r.plan.Env, r.plan.Scrubbed = r.plan.Override(env, r.redirects...), scrubbed
	return nil
}

// Unscrubbed returns the environment of a command that runs with no sandbox: its
// caller's, with just what the user set.
func (p *Plan) Unscrubbed(environ []string) []string {
	env := slices.Clone(environ)
	for _, name := range slices.Sorted(maps.Keys(p.asked.Env.Set)) {
		env = setVariable(env, name, p.asked.Env.Set[name])
	}
	return setVariable(env, "PWD", p.Dir)
}

// logicalDir returns the working directory as the caller spelled it, if PWD may be so.
func (r *resolver) logicalDir() string {
	if filepath.Clean(r.host.Dir) == r.host.Dir {
		return r.host.Dir
	}
	return r.dir.path
}

// mendGitConfig puts an inert setting in the place of each scrubbed one, since
// git refuses to run when one of its numbered pairs is incomplete.
func mendGitConfig(env, scrubbed []string) []string {
	const key, value = "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"
	for _, name := range scrubbed {
		for _, prefix := range []string{key, value} {
			if n, found := strings.CutPrefix(name, prefix); found {
				env = setVariable(env, key+n, "cordon.scrubbed")
				env = setVariable(env, value+n, "true")
			}
		}
	}
	return env
}

func lookupVariable(env []string, name string) (string, bool) {
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

func setVariable(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

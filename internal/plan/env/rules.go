package env

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// SSHAgentVariable names the socket of the user's ssh-agent.
const SSHAgentVariable = "SSH_AUTH_SOCK"

// Rules are the part of a Policy that decides which variables a command gets.
type Rules struct {
	user   policy.Env
	preset policy.Preset
	goos   string
	// passed holds the key of each name in user.Pass.
	passed map[string]bool
}

// NewRules returns the Rules that p has on the operating system goos.
func NewRules(p policy.Policy, goos string) Rules {
	rules := Rules{preset: p.Preset, goos: goos}.With(p.Env)
	if policy.On(p.Allow.SSHAgent) {
		return rules.With(policy.Env{Pass: []string{SSHAgentVariable}})
	}
	return rules
}

// With returns r with more variables to set and to pass. Its values take precedence.
func (r Rules) With(more policy.Env) Rules {
	r.user = policy.Policy{Env: r.user}.Merge(policy.Policy{Env: more}).Env
	r.passed = map[string]bool{}
	for _, name := range r.user.Pass {
		r.passed[r.key(name)] = true
	}
	return r
}

// key is the same for all the spellings of one variable.
func (r Rules) key(name string) string {
	if r.goos == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// MapValues returns r with each value that the user set passed through change.
func (r Rules) MapValues(change func(string) string) Rules {
	r.user.Set = maps.Clone(r.user.Set)
	for name, value := range r.user.Set {
		r.user.Set[name] = change(value)
	}
	return r
}

// names reports whether the user set or passed a variable.
func (r Rules) names(name string) bool {
	_, isSet := r.user.Set[name]
	return isSet || r.passed[r.key(name)]
}

// passes reports whether a variable of the caller's reaches the command.
func (r Rules) passes(name, value string) bool {
	switch {
	case r.preset == policy.PresetPlain, r.names(name):
		return true
	case r.preset == policy.PresetStrict && !r.strictPasses(name):
		return false
	default:
		return !credential.InVariable(name, value)
	}
}

func (r Rules) strictPasses(name string) bool {
	matches := func(pattern string) bool {
		matched, err := filepath.Match(pattern, name)
		return matched && err == nil
	}
	return slices.ContainsFunc(defaults.StrictVariables, matches) ||
		slices.Contains(defaults.Systems[r.goos].StrictVariables, strings.ToUpper(name))
}

// Value returns what the user or the caller's environment gives the command in a variable, or "".
func (r Rules) Value(environ []string, name string) string {
	value := Get(environ, name)
	if !r.passes(name, value) {
		value = ""
	}
	return cmp.Or(r.user.Set[name], value)
}

// Unscrubbed returns a copy of environ with only the user's values set.
func (r Rules) Unscrubbed(environ []string) []string { return r.setUserValues(slices.Clone(environ)) }

func (r Rules) setUserValues(environ []string) []string {
	environ = slices.DeleteFunc(environ, func(entry string) bool {
		name, _, isAssigned := strings.Cut(entry, "=")
		_, isSet := r.user.Set[name]
		return isAssigned && isSet
	})
	for _, name := range slices.Sorted(maps.Keys(r.user.Set)) {
		environ = append(environ, name+"="+r.user.Set[name])
	}
	return environ
}

// A Command holds what one command's environment depends on, besides the Rules.
type Command struct {
	// Environ is the caller's environment.
	Environ []string
	// Dir is the working directory as the caller spelled it, and RealDir is its real path.
	Dir, RealDir string
	// Proxied says that the sandbox has a proxy, which replaces the caller's.
	Proxied bool
	// Redirects are the entries that move tools' caches.
	Redirects []string
}

// A Result is a command's environment, and how it differs from the caller's.
type Result struct {
	Environ []string
	// Scrubbed names the variables that were left out.
	Scrubbed []string
	// Given names the variables that the user set, which no default replaces.
	Given   []string
	Notices []report.Notice
}

// Build makes the environment of c. The variables that stay keep their bytes and their order.
func (r Rules) Build(c Command) (Result, error) {
	given := slices.Sorted(maps.Keys(r.user.Set))
	if err := r.check(given); err != nil {
		return Result{}, err
	}
	environ, scrubbed := r.scrub(c)
	environ = repairGitConfig(environ, scrubbed)
	if pwd, isSet := Lookup(environ, "PWD"); isSet && pwd != c.Dir {
		// The caller's spelling is preferred, but POSIX allows no "." or ".." in PWD.
		pwd = c.Dir
		if filepath.Clean(pwd) != pwd {
			pwd = c.RealDir
		}
		environ = Set(environ, "PWD", pwd)
	}
	environ = r.setUserValues(environ)
	// Cordon's values for these two extend the user's, so they may replace them.
	given = slices.DeleteFunc(given, func(name string) bool { return name == "GOPROXY" || name == "GIT_SSH_COMMAND" })

	result := Result{Environ: Override(environ, c.Redirects, given), Scrubbed: scrubbed, Given: given}
	for _, essential := range []string{"PATH", "HOME"} {
		if slices.Contains(scrubbed, essential) {
			result.Notices = append(result.Notices, notice.VariableScrubbed(essential))
		}
	}
	return result, nil
}

func (r Rules) check(given []string) error {
	for _, name := range slices.Concat(r.user.Pass, given) {
		if name == "" || strings.ContainsAny(name, "=*\x00") {
			shown, _, _ := strings.Cut(name, "=") // What follows may be a secret.
			return fmt.Errorf("bad variable name at %q; --pass-env takes one whole NAME, and --env takes NAME=VALUE",
				shown)
		}
	}
	for _, name := range given {
		if strings.Contains(r.user.Set[name], "\x00") {
			return fmt.Errorf("the value of %s holds a NUL byte, which no variable can", name)
		}
	}
	return nil
}

// scrub returns the caller's entries that pass, and the names of those that do not, or that lose a login.
func (r Rules) scrub(c Command) (kept, scrubbed []string) {
	for _, entry := range c.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if c.Proxied && isProxyVariable(name) && !r.names(name) {
			continue
		}
		if r.passes(name, value) {
			kept = append(kept, entry)
			continue
		}
		scrubbed = append(scrubbed, name)
		if mirror, ok := credential.WithoutLogin(name, value); ok && r.passes(name, mirror) {
			kept = append(kept, name+"="+mirror)
		}
	}
	return kept, scrubbed
}

// repairGitConfig puts an inert setting in the place of each scrubbed one, since
// git refuses to run when one of its numbered pairs is incomplete.
func repairGitConfig(environ, scrubbed []string) []string {
	if _, counted := Lookup(environ, "GIT_CONFIG_COUNT"); !counted {
		return environ
	}
	const key, value = "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"
	for _, name := range scrubbed {
		for _, prefix := range []string{key, value} {
			if n, found := strings.CutPrefix(name, prefix); found {
				environ = Set(environ, key+n, "cordon.scrubbed")
				environ = Set(environ, value+n, "true")
			}
		}
	}
	return environ
}

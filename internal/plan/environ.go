package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

func (r *resolver) buildEnvironment() error {
	return r.plan.setEnvironment(r.plan.envRules, r.options.Environ, r.host.Dir, r.dir.Path)
}

// setEnvironment makes p's environment from a caller's. dir is the working directory as the
// caller spelled it, and realDir is its real path.
func (p *Plan) setEnvironment(rules env.Rules, environ []string, dir, realDir string) error {
	built, err := rules.Build(env.Command{
		Environ:   environ,
		Dir:       dir,
		RealDir:   realDir,
		Proxied:   p.Routes.ProxyPort != 0,
		Redirects: p.redirects,
	})
	if err != nil {
		return err
	}
	p.Env = p.withStandIns(built.Environ)
	p.Scrubbed = slices.DeleteFunc(built.Scrubbed, func(name string) bool { return env.Get(p.StandIns, name) != "" })
	p.Given = built.Given
	p.Notices = append(p.Notices, built.Notices...)
	return nil
}

// Environ returns the environment of a command that runs in backend. skipped
// lists the default caches that the backend could not overlay.
func (p *Plan) Environ(backend Backend, skipped ...string) []string {
	environ := slices.Clone(p.Env)
	for _, path := range skipped {
		environ = p.Override(environ, p.Rules.At(path).Redirects...)
	}
	return env.Set(environ, env.SandboxVariable, string(backend))
}

// Unscrubbed returns the environment of a command that runs with no sandbox: its
// caller's, with just what the user set.
func (p *Plan) Unscrubbed(environ []string) []string {
	return env.Set(p.envRules.Unscrubbed(environ), "PWD", p.Dir)
}

// Override sets entries, as NAME=VALUE, in environ, except for the variables that the user set.
func (p *Plan) Override(environ []string, entries ...string) []string {
	return env.Override(environ, entries, p.Given)
}

// Variable returns a value in the command's environment, or "".
func (p *Plan) Variable(name string) string { return env.Get(p.Env, name) }

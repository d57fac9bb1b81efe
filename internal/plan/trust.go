package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/trust"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// This file prepares a sandbox's programs for the hosts whose TLS the proxy opens.

// addTrust makes the sandbox's certificate authority.
func (r *resolver) addTrust() (err error) {
	if r.host.System == hostfs.Windows {
		return errors.New("secrets, rules on requests and groups of registries need the proxy to open TLS, " +
			"which programs on Windows cannot be made to trust; name the hosts with --allow-host")
	}
	vault := r.options.Vault
	if vault.Authority == nil {
		if vault.Authority, err = trust.NewAuthority(r.certificateFiles()); err != nil {
			return fmt.Errorf("make a certificate authority: %w", err)
		}
	}
	r.plan.Routes.Trust = vault.Authority.Files()
	return nil
}

// inheritsTrust reports whether an enclosing sandbox's proxy opens TLS. Its files would be out of sight.
func (r *resolver) inheritsTrust() bool {
	return r.host.Variable(env.SandboxVariable) != "" && filepath.Base(r.host.Variable("SSL_CERT_FILE")) == trust.Bundle
}

// certificateFiles lists the files of authorities that the user has told some program to trust.
func (r *resolver) certificateFiles() (files []string) {
	add := func(path string) {
		if path, err := r.host.Expand(path, r.host.Dir); err == nil {
			files = append(files, path)
		}
	}
	for _, name := range defaults.TrustVariables {
		add(cmp.Or(r.policy.Env.Set[name], r.host.Variable(name)))
	}
	for _, setting := range defaults.TrustSettings {
		text, _ := untrusted.Read(r.host.Path(setting.File)) // Most of the files do not exist.
		add(settingIn(text, setting.Key))
	}
	return files
}

// TrustEnviron returns environ with the variables that lead to the files of Routes.Trust, which are in dir.
// They replace even the user's own values, since the bundle holds what those name.
func (p *Plan) TrustEnviron(environ []string, dir string) []string {
	if len(p.Routes.Trust) == 0 {
		return environ
	}
	for _, name := range defaults.TrustVariables {
		environ = env.Set(environ, name, filepath.Join(dir, trust.Bundle))
	}
	store := `-Djavax.net.ssl.trustStore="` + filepath.Join(dir, trust.JavaStore) + `"`
	return appendToVariable(environ, "JAVA_TOOL_OPTIONS", store+" -Djavax.net.ssl.trustStorePassword=changeit")
}

func appendToVariable(environ []string, name, words string) []string {
	return env.Set(environ, name, strings.TrimSpace(env.Get(environ, name)+" "+words))
}

// withStandIns returns environ with each secret's stand-in, and with the settings by which git logs in with it.
func (p *Plan) withStandIns(environ []string) []string {
	environ = env.Override(environ, p.StandIns, nil)
	var settings []string
	served := map[hostrule.Rule]bool{}
	for _, rule := range p.Routes.Hosts.Requests.Secrets {
		if !served[rule.Host] && !rule.IsAgents {
			served[rule.Host] = true
			settings = append(settings, p.gitLogin(rule)...)
		}
	}
	if len(settings) == 0 {
		return environ
	}
	for i, setting := range settings {
		settings[i] = singleQuote(setting)
	}
	// This is how git hands -c to its children. Unlike GIT_CONFIG_KEY_0, the name survives an agent's scrubbing.
	return appendToVariable(environ, "GIT_CONFIG_PARAMETERS", strings.Join(settings, " "))
}

// gitLogin returns settings, as KEY=VALUE. Git sends the login only once a server has asked for one.
func (p *Plan) gitLogin(rule hostrule.SecretRule) (settings []string) {
	origins := []string{"https://" + rule.Host.String()}
	if rule.MayBeInClear() {
		origins = append(origins, "http://"+rule.Host.String())
	}
	helper := "!f() { echo password=" + singleQuote(env.Get(p.StandIns, rule.Name)) + "; }; f"
	for _, origin := range origins {
		key := "credential." + origin
		// The empty helper drops the user's own, which would be asked first, and would store the stand-in.
		settings = append(settings, key+".helper=", key+".helper="+helper, key+".username=x-access-token")
	}
	const sshPort = 22
	host, isOne := rule.Host.Host()
	hasSSH := p.Routes.Hosts.Decide(hostrule.Target{Host: host, Port: sshPort}) >= hostrule.ByWildcard
	if isOne && host.Name != "" && !hasSSH {
		key := "url." + origins[0] + "/.insteadOf="
		settings = append(settings, key+"git@"+host.Name+":", key+"ssh://git@"+host.Name+"/")
	}
	return settings
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// proxyVariables get the proxy's URL. Those of npm, Yarn and cargo outrank a proxy
// in their settings, which could not be reached.
var proxyVariables = []string{
	"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
	"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY",
}

// bypassVariables keep the sandbox's own loopback from the proxy.
var bypassVariables = []string{"no_proxy", "NO_PROXY", "npm_config_noproxy"}

const sshSystemConfig = "/etc/ssh/ssh_config"

// namesAProxy reports whether a variable of the host would lead past cordon's proxy.
func namesAProxy(name string) bool {
	known := slices.Concat(proxyVariables, bypassVariables, []string{"ftp_proxy", "grpc_proxy", "pip_proxy", "rsync_proxy"})
	return slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(name, other) })
}

func (r *resolver) leadToProxy() {
	routes := &r.plan.Routes
	for _, name := range proxyVariables {
		routes.ProxyEnv = append(routes.ProxyEnv, fmt.Sprintf("%s=http://127.0.0.1:%d", name, routes.ProxyPort))
	}
	own := "localhost,127.0.0.1,::1"
	if len(routes.Hosts.Allow) == 0 {
		own += ",0.0.0.0,127.0.0.0/8" // merely watched, a command must reach all that it did
	}
	for _, name := range bypassVariables {
		routes.ProxyEnv = append(routes.ProxyEnv, name+"="+own)
	}
	routes.ProxyEnv = append(routes.ProxyEnv, "NODE_USE_ENV_PROXY=1")
	// The user's own word on one spelling stands for the other too.
	routes.ProxyEnv = slices.DeleteFunc(routes.ProxyEnv, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return r.isGiven(strings.ToLower(name)) || r.isGiven(strings.ToUpper(name))
	})
	r.leadSSHToProxy()
}

// leadSSHToProxy prefers ssh's system settings, which scp and rsync read too, and
// which leave a user's own ProxyJump in force.
func (r *resolver) leadSSHToProxy() {
	binary := r.showBinary()
	if binary == "" {
		return
	}
	command := fmt.Sprintf("%s %s %d '%%h' %%p", strings.ReplaceAll(shellWord(binary), "%", "%%"), role.Connect, r.plan.Routes.ProxyPort)

	ssh := r.incoming("GIT_SSH_COMMAND")
	// -F skips the system's settings.
	if !r.prependToSSHConfig("Host * !localhost !127.0.0.1 !::1\n\tProxyCommand "+command+"\nHost *\n") || strings.Contains(ssh, " -F") {
		r.plan.Routes.ProxyEnv = append(r.plan.Routes.ProxyEnv, "GIT_SSH_COMMAND="+cmp.Or(ssh, "ssh")+" -o "+shellWord("ProxyCommand="+command))
	}
}

// showBinary returns the path at which ssh can run cordon, or "".
func (r *resolver) showBinary() string {
	binary, err := locateExisting(r.host.Executable)
	if err != nil || strings.ContainsFunc(binary.path, unicode.IsControl) {
		return ""
	}
	if outer := r.rules.at(binary.path); outer.Hides() && outer.Origin == Default {
		r.rules.add(binary.rule(Read, Default, "cordon's binary, for ssh"))
	}
	return binary.path
}

func (r *resolver) prependToSSHConfig(lines string) bool {
	loc, err := locateExisting(sshSystemConfig)
	if err != nil || r.rules.at(loc.path).Access != Read || r.host.System.isNative() {
		return false
	}
	text, err := textfile.ReadUntrusted(loc.path)
	if err != nil {
		return false
	}
	rule := loc.rule(Read, Default, "ssh's settings, with a route through the proxy")
	rule.Text = new(lines + text)
	r.rules[loc.path] = rule
	return true
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

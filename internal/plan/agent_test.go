//go:build unix

package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/agent/profile"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/policy"
)

func allows(p *Plan, name string) bool {
	return p.Routes.Hosts.Decide(hostrule.Target{Host: hostrule.Host{Name: name}, Port: 443}) >= hostrule.ByWildcard
}

func TestOnlyAWholeAgentGetsMoreHosts(t *testing.T) {
	w := newWorld(t, `home/.claude/settings.json={"env": {"ANTHROPIC_BASE_URL": "https://gateway.test/v1"}}`,
		`home/.claude.json={"mcpServers": {"a": {"url": "https://mcp.test"}}}`,
		`home/project/.claude/settings.json={"env": {"ANTHROPIC_BASE_URL": "https://planted.test"}}`)
	for _, c := range []struct {
		isWhole bool
		mode    policy.NetMode
		want    string
	}{
		{isWhole: true, want: "true [api.anthropic.com gateway.test registry.npmjs.org]"},
		{isWhole: true, mode: policy.NetNone, want: "false [api.anthropic.com gateway.test]"},
		{want: "false [api.anthropic.com]"},
	} {
		w.options.WholeAgent = c.isWhole
		p := w.resolve(policy.Policy{Agent: policy.AgentClaude, Net: policy.Net{Mode: c.mode}})
		hosts := []string{"api.anthropic.com", "gateway.test", "registry.npmjs.org", "mcp.test", "planted.test"}
		hosts = slices.DeleteFunc(hosts, func(name string) bool { return !allows(p, name) })
		if got := fmt.Sprint(p.Routes.Asks, hosts); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNoPlanHoldsAnAgentsKey(t *testing.T) {
	const key = "real-0123456789abcdef"
	for _, name := range profile.Dir("").Names() {
		written, err := profile.Dir("").Load(name)
		if err != nil {
			t.Fatal(err)
		}
		w := newWorld(t)
		w.options.WholeAgent = true
		for _, secret := range written.Policy.Net.Secrets {
			variable, _, _ := strings.Cut(string(secret), "@")
			w.options.Environ = append(w.options.Environ, variable+"="+key+variable)
		}
		p := w.resolve(policy.Policy{Agent: name})
		if strings.Contains(fmt.Sprintf("%+v", *p), key) || len(p.StandIns) == 0 || len(p.Agent.Command) == 0 {
			t.Errorf("%s: %v %v", name, p.Env, p.Agent)
		}
	}
}

func TestAMovedBaseDirLeavesToolchainsWhereTheyAre(t *testing.T) {
	w := newWorld(t, "home/.local/share/mise/installs/")
	p := w.resolve(policy.Policy{Agent: policy.AgentOpencode})
	if got := p.Variable("MISE_DATA_DIR"); got != w.path("home/.local/share/mise") {
		t.Errorf("got %q", got)
	}
}

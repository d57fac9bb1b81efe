// Package agent says what each coding agent needs in order to run wholly inside a
// sandbox. To run one, set [policy.Policy.Agent].
package agent

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/policy"
)

// Needs are what an agent cannot work without.
type Needs struct {
	// Hosts serve its API and its login.
	Hosts []policy.Host
	// Keys are the variables that may hold its credential.
	Keys []string
	// FolderVariable names the variable that moves its settings, login and history, and no other tool's.
	FolderVariable string
}

// NeedsOf returns an agent's Needs.
func NeedsOf(name policy.Agent) (Needs, error) {
	switch name {
	case policy.AgentClaude:
		return Needs{
			Hosts:          []policy.Host{"api.anthropic.com:443", "platform.claude.com:443", "claude.ai:443"},
			Keys:           []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
			FolderVariable: "CLAUDE_CONFIG_DIR",
		}, nil
	case policy.AgentCodex:
		return Needs{
			Hosts:          []policy.Host{"api.openai.com:443", "auth.openai.com:443", "chatgpt.com:443"},
			Keys:           []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
			FolderVariable: "CODEX_HOME",
		}, nil
	case policy.AgentGemini:
		return Needs{
			Hosts: []policy.Host{
				"generativelanguage.googleapis.com:443", "cloudcode-pa.googleapis.com:443", "oauth2.googleapis.com:443",
			},
			Keys:           []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
			FolderVariable: "GEMINI_CLI_HOME",
		}, nil
	default:
		return Needs{}, fmt.Errorf("%q is no agent that cordon knows", name)
	}
}

// Policy returns the rules that meet n, for an agent whose own directory is dir.
// It does not grant that directory. On the host's network, no host needs naming.
func (n Needs) Policy(dir string, network policy.NetMode) policy.Policy {
	p := policy.Policy{Env: policy.Env{Pass: n.Keys, Set: map[string]string{n.FolderVariable: dir}}}
	if network != policy.NetHost {
		p.Net.AllowHosts = n.Hosts
	}
	return p
}

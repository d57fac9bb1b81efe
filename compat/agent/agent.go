// Package agent says what each coding agent needs in order to run wholly inside a
// sandbox. To run one, set [policy.Policy.Agent].
package agent

import (
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/profile"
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

// NeedsOf returns the Needs of an agent whose profile is built in.
func NeedsOf(name policy.Agent) (Needs, error) {
	p, err := profile.Dir("").Load(name)
	if err != nil {
		return Needs{}, err
	}
	needs := Needs{Hosts: p.Policy.Net.AllowHosts}
	for _, secret := range p.Policy.Net.Secrets {
		if key, _, _ := strings.Cut(string(secret), "@"); !slices.Contains(needs.Keys, key) {
			needs.Keys = append(needs.Keys, key)
		}
	}
	for variable, value := range p.Policy.Env.Set {
		if value == profile.FolderMark {
			needs.FolderVariable = variable
		}
	}
	return needs, nil
}

// Policy returns the rules that meet n, for an agent whose own directory is dir.
// They pass the keys themselves, and do not grant that directory.
// On the host's network, no host needs naming.
func (n Needs) Policy(dir string, network policy.NetMode) policy.Policy {
	p := policy.Policy{Env: policy.Env{Pass: n.Keys}}
	if n.FolderVariable != "" {
		p.Env.Set = map[string]string{n.FolderVariable: dir}
	}
	if network != policy.NetHost {
		p.Net.AllowHosts = n.Hosts
	}
	return p
}

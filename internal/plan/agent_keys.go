package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/folder"
	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/agent/settings"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
)

// This file makes secrets of the keys that an agent has in variables and in its settings.

// A baseURL is an API that the user has set for an agent.
type baseURL struct {
	host hostrule.Rule
	// replaces is the name of the host whose keys go there too, or empty.
	replaces string
}

// hostOfURL returns the rule for just the host and port of a web address.
func hostOfURL(address string) (rule hostrule.Rule, ok bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return rule, false
	}
	usual, isWeb := map[string]string{"https": "443", "wss": "443", "http": "80", "ws": "80"}[u.Scheme]
	target, err := hostrule.ParseTarget(u.Hostname(), cmp.Or(u.Port(), usual))
	return target.Rule(), isWeb && err == nil
}

// findBaseURLs looks in the user's variables and settings. A project's settings add none,
// since a command can write them.
func (r *resolver) findBaseURLs() {
	for _, entry := range r.agent.program.BaseURLs {
		name, replaces, _ := strings.Cut(entry, "@")
		add := func(address string) {
			if host, ok := hostOfURL(address); ok {
				r.agent.baseURLs = append(r.agent.baseURLs, baseURL{host: host, replaces: replaces})
				r.agent.hosts = append(r.agent.hosts, host)
			}
		}
		if address := cmp.Or(r.policy.Env.Set[name], env.Get(r.options.Environ, name)); address != "" {
			add(address)
			// If the variable were scrubbed, the agent would silently go to its vendor.
			place := credential.Place{Path: []string{name}}
			r.passWithStandIns(name, settings.Leaf{Place: place, Value: address, Server: address})
		}
		r.visitSettings(func(file agentFile, leaf settings.Leaf) {
			if !file.isWritable && (isSetting(name, leaf.Path) || isSetting("env."+name, leaf.Path)) {
				add(r.expandReference(leaf))
			}
		})
	}
	if !r.options.WholeAgent {
		r.agent.hosts = nil
	}
}

// passWithStandIns gives the sandbox a variable that is more than its keys.
func (r *resolver) passWithStandIns(name string, leaf settings.Leaf) {
	r.plan.envRules = r.plan.envRules.With(policy.Env{Set: map[string]string{name: r.replaceKeys(name, leaf)}})
}

// expandReference returns a setting's value, or that of the one variable which it consists of.
func (r *resolver) expandReference(leaf settings.Leaf) string {
	if names := credential.References(leaf.Place, leaf.Value); len(names) == 1 && !strings.Contains(leaf.Value, "/") {
		return env.Get(r.options.Environ, names[0])
	}
	return leaf.Value
}

func isSetting(pattern string, keys []string) bool {
	return slices.EqualFunc(strings.Split(pattern, "."), keys, func(want, key string) bool {
		return want == "*" || want == key
	})
}

// sendSecret has the proxy swap a secret for hosts, and for the base URLs that replace them. It allows none.
func (r *resolver) sendSecret(name string, hosts []hostrule.Rule) {
	for _, host := range hosts {
		all := []hostrule.Rule{host}
		for _, base := range r.agent.baseURLs {
			if one, _ := host.Host(); base.replaces != "" && one.Name == base.replaces {
				all = append(all, base.host)
			}
		}
		for _, host := range all {
			rule := hostrule.SecretRule{Name: name, Host: host, IsAgents: true}
			if !slices.Contains(r.agent.secrets, rule) {
				r.agent.secrets = append(r.agent.secrets, rule)
			}
		}
	}
}

// hostsOfKey returns the hosts that the profile, or the user, has named for a variable.
func (r *resolver) hostsOfKey(name string) (hosts []hostrule.Rule) {
	users, _ := parseEach("", r.secrets.Secrets, parseSecret) // They have been checked.
	for _, rule := range slices.Concat(r.agent.keys, users) {
		if rule.Name == name {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

// addAgentKeys reads each of the profile's keys that has a value.
func (r *resolver) addAgentKeys(accounts []*login.Account) error {
	hasLogin := false
	for _, account := range accounts {
		if account.IsLoggedIn() {
			hasLogin = true
			r.allowHostsOf(account.Name)
		}
	}
	for _, key := range r.agent.keys {
		value, err := r.readAgentKey(key.Name)
		// A key outranks a login, and is billed apart from it.
		other := r.agent.program.KeyFallbacks[key.Name]
		if value == "" && err == nil && other != "" && !hasLogin && !r.isPassed(other) {
			value, err = r.readAgentKey(other)
		}
		if err == nil {
			err = r.addVariableKey(key.Name, value, r.hostsOfKey(key.Name))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key.Name, err)
		}
		if value != "" {
			r.agent.hosts = append(r.agent.hosts, key.Host)
		}
	}
	return nil
}

// allowHostsOf allows the hosts of a login that the user has, for a whole agent that may use any vendor.
func (r *resolver) allowHostsOf(name string) {
	if !r.options.WholeAgent {
		return
	}
	for _, host := range r.agent.program.Logins[strings.TrimPrefix(name, loginPrefix)].Hosts {
		if rule, err := hostrule.Parse(string(host)); err == nil {
			r.agent.hosts = append(r.agent.hosts, rule)
		}
	}
}

// readAgentKey leaves out the workspace's .env, whose key is the project's and not the agent's.
func (r *resolver) readAgentKey(name string) (string, error) {
	file, err := r.hideSecretFile(name)
	if err != nil {
		return "", err
	}
	if known, isKnown := r.options.Vault.Secrets.All().Find(name); isKnown {
		return known.Value(), nil
	}
	value, _, err := r.readNamedSource(name, file)
	return strings.TrimSpace(cmp.Or(r.policy.Env.Set[name], value)), err
}

// keepSeededKeys keeps the profile's keys that are in the settings of the seed, so that its copies have
// stand-ins that work.
func (r *resolver) keepSeededKeys() {
	for _, name := range slices.Sorted(maps.Keys(r.agent.program.Settings)) {
		text, _ := folder.Read(r.plan.State.Agent(r.plan.Agent.Name), name) // Most users have no seed.
		settings.Read(name, text).Rewrite(func(leaf settings.Leaf) string {
			leaf.Server = "" // A command may have written that.
			return r.replaceKeys("0.1.0/"+name, leaf)
		})
	}
}

// addVariableKey gives a variable its key's stand-in. The key itself passes if the user asked for that, if it is a
// placeholder that is too short to be one, or if no proxy can swap it.
func (r *resolver) addVariableKey(name, value string, hosts []hostrule.Rule) error {
	switch {
	case value == "":
	case env.Get(r.plan.StandIns, name) != "":
		r.sendSecret(name, hosts)
	case r.isPassed(name):
	case credential.HoldsHeaders(name):
		r.passWithStandIns(name, settings.Leaf{Place: credential.Place{Path: []string{"env", name}}, Value: value})
	case len(value) < minSecret, r.host.System == hostfs.Windows:
		r.plan.envRules = r.plan.envRules.With(policy.Env{Set: map[string]string{name: value}})
	default:
		if err := checkSecret(value); err != nil {
			return err
		}
		r.plan.StandIns = append(r.plan.StandIns, name+"="+r.keep(name, value).StandIn)
		r.sendSecret(name, hosts)
	}
	return nil
}

func (r *resolver) isPassed(name string) bool {
	_, isSet := r.policy.Env.Set[name]
	return isSet || slices.Contains(r.policy.Env.Pass, name)
}

// keep puts a key in the Vault. One that is there under another name has the same stand-in, since
// hiding it in a text cannot tell the two apart.
func (r *resolver) keep(name, value string) secret.Secret {
	store := &r.options.Vault.Secrets
	standIn := credential.StandIn(name, value)
	if i := slices.IndexFunc(store.All(), func(s secret.Secret) bool { return s.Value() == value }); i >= 0 {
		standIn = store.All()[i].StandIn
	}
	s := secret.New(name, value, standIn)
	store.Put(s)
	return s
}

// replaceKeys returns a setting with a stand-in for each key. The proxy swaps one for the server that the
// setting belongs to, and for the hosts of the variable that it sets.
func (r *resolver) replaceKeys(source string, leaf settings.Leaf) string {
	hosts := r.hostsOfKey(leaf.VariableName())
	isForModel := len(hosts) > 0
	if server, ok := hostOfURL(leaf.Server); ok {
		hosts = append(hosts, server)
		isServer := func(base baseURL) bool { return base.host == server }
		isForModel = isForModel || slices.ContainsFunc(r.agent.baseURLs, isServer)
	}
	name := source + ":" + strings.Join(leaf.Path, ".")
	return credential.ReplaceInSetting(leaf.Place, leaf.Value, func(key string) string {
		switch {
		case isForModel && (len(key) < minSecret || r.host.System == hostfs.Windows):
			return key
		case len(hosts) == 0 || checkSecret(key) != nil || r.host.System == hostfs.Windows:
			return credential.StandIn(name, key)
		}
		// A setting may hold several keys.
		own := name
		for known, isTaken := r.options.Vault.Secrets.All().Find(own); isTaken && known.Value() != key; {
			own += "+"
			known, isTaken = r.options.Vault.Secrets.All().Find(own)
		}
		r.sendSecret(own, hosts)
		for _, rule := range r.agent.keys {
			if rule.Name == leaf.VariableName() {
				r.agent.hosts = append(r.agent.hosts, rule.Host)
			}
		}
		return r.keep(own, key).StandIn
	})
}

// addReferencedKeys makes a secret of each variable that a server's settings take a key from.
func (r *resolver) addReferencedKeys(file agentFile, leaf settings.Leaf) {
	server, hasServer := hostOfURL(leaf.Server)
	if !hasServer || file.isWritable {
		return
	}
	for _, name := range credential.References(leaf.Place, leaf.Value) {
		value, err := r.readAgentKey(name)
		isKey := credential.InVariable(name, value) || leaf.Key() == "env_key"
		if err == nil && isKey {
			// One that no header can carry stays scrubbed.
			_ = r.addVariableKey(name, value, []hostrule.Rule{server})
		}
	}
}

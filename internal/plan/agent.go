package plan

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/agent/folder"
	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/agent/profile"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
)

// loginPrefix starts the name of a secret that is a login.
const loginPrefix = "login:"

// An Agent is what a Plan has for a coding agent. The zero value is none.
type Agent struct {
	Name string
	// Folder, in the state directory, must be made before the sandbox is.
	Folder folder.Folder
	// Command starts the agent. It is set only under Options.WholeAgent.
	Command []string
	// Pages may be opened in the host's browser.
	Pages []hostrule.RequestRule
	// Redacted names the settings that have a stand-in, each as PATH:NAME.
	Redacted []string
}

// Command returns the program and arguments to run for a request's args.
func (p *Plan) Command(args []string) []string { return slices.Concat(p.Agent.Command, args) }

// An AgentSetup is what must be put in an Agent's Folder, and what serves its logins.
type AgentSetup struct {
	Contents folder.Contents
	Accounts []*login.Account
	// HostPath is PATH for the browser.
	HostPath string
}

// An agentState is what the steps for an agent hand on to each other.
type agentState struct {
	program policy.Program
	// keys are the profile's secrets, any of which may have no value.
	keys []hostrule.SecretRule
	// files are the user's settings, and baseURLs the APIs that the user has set.
	files    []agentFile
	baseURLs []baseURL
	// secrets are the rules for the keys and logins that the sandbox has. hosts are allowed for their sake.
	secrets []hostrule.SecretRule
	hosts   []hostrule.Rule
	// guarded are the user's files, which a dotfile manager may have linked into the workspace.
	guarded []string
	setup   AgentSetup
}

// addAgent lays the Policy over its agent's profile.
func (r *resolver) addAgent() error {
	name := r.policy.Agent
	if name == "" || r.options.ReadOnly || !r.protects() {
		return nil
	}
	if err := r.expandProfile(name); err != nil {
		return fmt.Errorf("agent %s: %w", name, err)
	}
	return nil
}

func (r *resolver) expandProfile(name policy.Agent) error {
	profiles := profile.Dir(r.host.Path(defaults.AgentProfiles))
	p, err := profiles.Load(name)
	if err != nil {
		return err
	}
	if r.plan.State == "" {
		return errors.New("cordon has no folder to keep its login in; " + moveStateDir)
	}
	if file := profiles.File(name); file != "" {
		r.options.PolicyFiles = append(slices.Clone(r.options.PolicyFiles), file)
	}
	workspace, err := Workspace(p.Policy.Merge(r.policy), r.host, r.options)
	if err != nil {
		return err
	}
	agent := &r.plan.Agent
	agent.Name = string(name)
	agent.Folder = folder.Folder(r.plan.State.AgentFolder(agent.Name, workspace))
	for _, word := range p.Program.Command {
		if r.options.WholeAgent {
			agent.Command = append(agent.Command, strings.ReplaceAll(word, profile.FolderMark, agent.Folder.Files()))
		}
	}
	r.agent.program = p.Program
	if r.agent.keys, err = parseEach("net.secrets", p.Policy.Net.Secrets, parseSecret); err != nil {
		return err
	}
	base := p.Policy
	base.Net.Secrets = nil
	base.Env = r.agentVariables(base.Env)
	switch mode := r.policy.Net.Mode; {
	case mode == policy.NetHost:
		base.Net = policy.Net{SecretFiles: base.Net.SecretFiles, SecretCommands: base.Net.SecretCommands}
	case r.options.WholeAgent && mode != policy.NetNone && r.host.System != hostfs.Windows:
		base.Net.Mode = policy.NetAsk
		base.Net.AllowHosts = append(base.Net.AllowHosts, "@registries")
	}
	r.policy = base.Merge(r.policy)
	r.secrets = r.policy.Net
	return nil
}

// agentVariables fills in the agent's directory. Where that moves a base directory, the toolchains in it stay put.
func (r *resolver) agentVariables(written policy.Env) policy.Env {
	filled := policy.Env{Set: map[string]string{}, Pass: written.Pass}
	for name, value := range written.Set {
		if rest, isInFolder := strings.CutPrefix(value, profile.FolderMark); isInFolder {
			value = filepath.Join(r.plan.Agent.Folder.Files(), rest)
		}
		filled.Set[name] = strings.ReplaceAll(value, profile.FolderMark, r.plan.Agent.Folder.Files())
	}
	for name, location := range defaults.Locations {
		base, _, _ := strings.Cut(location[1:], "/")
		if _, isMoved := written.Set[base]; isMoved && r.host.Variable(name) == "" && exists(r.host.Path(location)) {
			filled.Set[name] = r.host.Path(location)
		}
	}
	return filled
}

// addAccounts gives each of the profile's logins its rules, and has its pages opened on the host.
func (r *resolver) addAccounts() (accounts []*login.Account, err error) {
	agent := &r.plan.Agent
	for _, name := range slices.Sorted(maps.Keys(r.agent.program.Logins)) {
		written := r.agent.program.Logins[name]
		account := &login.Account{
			Name: loginPrefix + name, Store: login.Store(r.plan.State.AgentLogin(agent.Name, name)),
			Folder: agent.Folder.Files(), File: written.File, Members: written.Members,
		}
		hosts, hostsErr := parseEach("hosts", written.Hosts, func(h policy.Host) (hostrule.Rule, error) {
			return hostrule.Parse(string(h))
		})
		pages, pagesErr := parseEach("pages", written.Pages, parseRequest)
		account.Endpoints, err = parseEach("endpoints", written.Endpoints, parseRequest)
		if err := errors.Join(hostsErr, pagesErr, err); err != nil {
			return nil, fmt.Errorf("program.logins.%s.%w", name, err)
		}
		account.UsersFile = r.usersLogin(written.From)
		for _, endpoint := range account.Endpoints {
			hosts = append(hosts, endpoint.Host)
		}
		r.sendSecret(account.Name, hosts)
		agent.Pages = append(agent.Pages, pages...)
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// usersLogin returns a function that reads the first of places that exists. It is nil if the user has denied that
// file, which must not end the login for other sandboxes.
func (r *resolver) usersLogin(places []string) func() string {
	for _, place := range places {
		path := r.host.Path(place)
		loc, err := hostfs.LocateExisting(path)
		if err != nil || path == "" {
			continue
		}
		if !r.mayComeAlong(path, loc) {
			return nil
		}
		return sync.OnceValue(func() string {
			text, _ := readLarge(loc.Path) // What cannot be read has no key.
			return text
		})
	}
	return func() string { return "" }
}

// offerBrowser returns the text of a program that takes the browser's place inside, and leads agents to it.
func (r *resolver) offerBrowser() string {
	agent := &r.plan.Agent
	if len(agent.Pages) == 0 || r.plan.Routes.ProxyPort == 0 {
		return ""
	}
	binary := r.showBinary()
	if binary == "" {
		return ""
	}
	dir := filepath.Dir(agent.Folder.Browser())
	r.grantInState(dir, Read, "it opens the agent's login page on the host")
	routes := &r.plan.Routes
	routes.ProxyEnv = append(routes.ProxyEnv, "BROWSER="+agent.Folder.Browser())
	// Some agents run xdg-open whatever BROWSER says. In a named sandbox, each command brings its own PATH.
	if path := r.plan.envRules.Value(r.options.Environ, "PATH"); path != "" && !r.options.Named {
		routes.ProxyEnv = append(routes.ProxyEnv, "PATH="+dir+string(filepath.ListSeparator)+path)
	}
	return fmt.Sprintf("#!/bin/sh\nexec %s %s \"$1\"\n", singleQuote(binary), role.Browse)
}

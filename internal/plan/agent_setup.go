package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/folder"
	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/agent/settings"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
)

// This file has the steps of Resolve that prepare an agent's folder.

// agentNote tells the model where it runs.
const agentNote = `
## You run inside cordon

Your commands run in a sandbox. You can write in this project and in temporary folders. Most of the home folder is
closed, and so are hosts that the user has not allowed. The keys that you see are stand-ins, which work as they are.
If the sandbox refuses something, do not work around it. Say what you need. The user can allow a waiting connection
with ` + "`cordon ask`" + `, or give you --allow-host HOST, --forward PORT, --read PATH or --write PATH: with
` + "`cordon allow`" + ` while you run, or at your next start.
Changes to hooks and to agents' settings are held until the user accepts them with ` + "`cordon changes`" + `.
`

// agentSetting returns the value that the agent's settings give a variable, or "".
func (r *resolver) agentSetting(name string) (value string) {
	r.visitSettings(func(_ agentFile, leaf settings.Leaf) {
		if leaf.Key() == name && !strings.ContainsAny(leaf.Value, "${") {
			value = cmp.Or(value, leaf.Value)
		}
	})
	return value
}

// addAgentSecrets takes the keys out of the agent's variables and settings.
func (r *resolver) addAgentSecrets() (err error) {
	if r.plan.Agent.Name == "" {
		return nil
	}
	r.findBaseURLs()
	setup := &r.agent.setup
	if r.host.System != hostfs.Windows {
		if setup.Accounts, err = r.addAccounts(); err != nil {
			return err
		}
	}
	if err := r.addAgentKeys(setup.Accounts); err != nil {
		return err
	}
	r.keepSeededKeys()
	r.visitSettings(r.addReferencedKeys)
	for _, file := range r.agent.files {
		file.Rewrite(func(leaf settings.Leaf) string {
			if file.isWritable {
				leaf.Server = ""
			}
			shown := r.replaceKeys(file.name, leaf)
			if entry := file.path + ":" + strings.Join(leaf.Path, "."); shown != leaf.Value {
				r.plan.Agent.Redacted = append(r.plan.Agent.Redacted, entry)
			}
			return shown
		})
	}
	r.plan.Agent.Redacted = slices.Compact(r.plan.Agent.Redacted)
	return nil
}

// allowAgentsHosts adds those that depend on what the user has set up.
func (r *resolver) allowAgentsHosts(requests *hostrule.Requests) (err error) {
	if r.policy.Net.Mode == policy.NetHost {
		return nil
	}
	for _, host := range r.agent.hosts {
		if !slices.Contains(requests.Whole, host) {
			requests.Whole = append(requests.Whole, host)
		}
	}
	if r.options.WholeAgent && r.policy.Net.Mode == policy.NetAsk {
		requests.Unasked, err = parseEach("program.fetches", r.agent.program.Fetches, parseRequest)
		requests.Downloads = append(requests.Downloads, requests.Unasked...)
	}
	return err
}

// swapsForAgent reports whether the proxy has work to do for the agent. On the host's network, another
// command's sandbox goes without one until there is a key or a login to keep outside.
func (r *resolver) swapsForAgent() bool {
	if r.policy.Net.Mode != policy.NetHost || r.options.WholeAgent {
		return len(r.agent.secrets) > 0
	}
	isKey := func(rule hostrule.SecretRule) bool { return !strings.HasPrefix(rule.Name, loginPrefix) }
	isLoggedIn := func(account *login.Account) bool {
		return account.IsLoggedIn() || exists(r.plan.State.Agent(r.plan.Agent.Name))
	}
	return slices.ContainsFunc(r.agent.secrets, isKey) || slices.ContainsFunc(r.agent.setup.Accounts, isLoggedIn)
}

// addAgentFiles gives the Vault what the agent's folder is to hold.
func (r *resolver) addAgentFiles() error {
	agent, vault := r.plan.Agent, r.options.Vault
	if agent.Name == "" {
		return nil
	}
	list, err := r.listAgentFiles()
	if err != nil {
		return fmt.Errorf("agent %s: %w", agent.Name, err)
	}
	moved := list.movedPaths()
	keys := slices.DeleteFunc(slices.Clone(vault.Secrets.All()), func(s secret.Secret) bool {
		const shortestUnlikeAWord = 16
		return len(s.StandIn) < shortestUnlikeAWord
	})
	clean := func(name, content string) string {
		if strings.ContainsRune(content, 0) {
			decoded, err := textfile.Decode([]byte(content))
			if err != nil {
				return keys.Hide(content) // In a program, what looks like a key may be anything.
			}
			content = string(decoded)
		}
		return moved.Replace(settings.WithoutKeys(name, keys.Hide(content)))
	}
	setup := r.agent.setup
	setup.HostPath = r.hostPath()
	setup.Contents = folder.Contents{
		Workspace: r.workspace.Path, Clean: clean, Seed: r.plan.State.Agent(agent.Name), Browser: r.offerBrowser(),
	}
	if setup.Contents.Files, err = r.withNote(list.files, clean); err != nil {
		return fmt.Errorf("agent %s: %w", agent.Name, err)
	}
	for _, file := range r.agent.files {
		text := moved.Replace(keys.Hide(file.Text()))
		if paths.StartsAtHome(file.name) {
			redact := func(string) (string, []string) { return text, nil }
			r.showSettings(settingsFile{path: file.path, reason: "the agent's settings", redact: redact})
		} else {
			copied := folder.File{Name: file.name, Text: text, Fixed: r.agent.program.Settings[file.name].Fixed}
			setup.Contents.Files = append(setup.Contents.Files, copied)
		}
	}
	if vault.Agent == nil {
		vault.Agent = &setup
	}
	return nil
}

// withNote returns files with agentNote at the end of the one that the model reads.
func (r *resolver) withNote(files []folder.File, clean func(name, content string) string) ([]folder.File, error) {
	names := r.agent.program.Instructions
	for _, name := range names {
		if i := slices.IndexFunc(files, func(file folder.File) bool { return file.Name == name }); i >= 0 {
			text, err := readLarge(files[i].Source)
			if decoded, decodeErr := textfile.Decode([]byte(text)); decodeErr == nil {
				text = string(decoded)
			}
			files[i] = folder.File{Name: name, Text: strings.TrimSuffix(clean(name, text), "\n") + "\n" + agentNote}
			return files, err
		}
	}
	if len(names) == 0 {
		return files, nil
	}
	return append(files, folder.File{Name: names[len(names)-1], Text: agentNote[1:]}), nil
}

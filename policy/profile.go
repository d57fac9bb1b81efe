package policy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Agent names the Profile of a coding agent that runs wholly inside a sandbox.
type Agent string

// The agents whose profiles are built in.
const (
	AgentClaude   Agent = "claude"
	AgentCodex    Agent = "codex"
	AgentGemini   Agent = "gemini"
	AgentCopilot  Agent = "copilot"
	AgentOpencode Agent = "opencode"
	AgentAider    Agent = "aider"
)

// UnmarshalText accepts any name that a profile can have.
func (a *Agent) UnmarshalText(text []byte) error {
	if !isProfileName(string(text)) {
		return fmt.Errorf("%.80q is not an agent's name, which has up to 64 small letters, digits, - and _", text)
	}
	*a = Agent(text)
	return nil
}

func isProfileName(name string) bool {
	const allowed, longest = "abcdefghijklmnopqrstuvwxyz0123456789_-", 64
	return name != "" && len(name) <= longest && name[0] != '-' && strings.Trim(name, allowed) == ""
}

// A Profile says how to run a coding agent. Its file is a policy file with the table "program".
// In Program.Command and in the values of Env.Set, "{folder}" stands for the agent's folder in a workspace's sandboxes.
type Profile struct {
	// Policy lies beneath the user's. A secret in it that has no value is left out, with its host.
	Policy  Policy
	Program Program
}

// A Program describes an agent's command line and files. Names of files start at its folder.
type Program struct {
	Description string `json:"description"`
	// Command starts the agent with its own sandbox off. Empty means the profile's name.
	Command []string `json:"command"`
	// Folder is where the agent keeps its files on the host. An entry starts with "~", "/" or a
	// variable, as in "$CODEX_HOME", and the first whose variable is set counts.
	Folder []string `json:"folder"`
	// Settings are the files that may hold keys and base URLs, by name or glob. One whose name starts
	// with "~" is shown at that place, read-only.
	Settings map[string]SettingsFile `json:"settings"`
	// Copy lists the globs of the other files and directories that come along. One that starts with "~"
	// comes under its last name.
	Copy []string `json:"copy"`
	// Instructions lists files that the model reads. The first that the user has, or else the last,
	// gets a note about the sandbox.
	Instructions []string `json:"instructions"`
	// BaseURLs lists the variables and settings that name another API, as "NAME" or "NAME@HOST". The
	// keys and logins for HOST then go to that API too. A setting's NAME has dots, and "*" for any one key.
	BaseURLs []string `json:"base_urls"`
	// Fetches are requests that it makes at each start. They need no question, while others to their hosts do.
	Fetches []Request `json:"fetches"`
	// KeyFallbacks maps a secret's name to another, which it stands for if there is no value and no login.
	KeyFallbacks map[string]string `json:"key_fallbacks"`
	// Logins are the accounts that the agent can log in to, by a name of the profile's choice.
	Logins map[string]Login `json:"logins"`
}

// A SettingsFile is in JSON or TOML, as its name says, or else has a setting on each line.
type SettingsFile struct {
	// From lists other places for the host's file, written as in Program.Folder. The first that exists counts.
	From []string `json:"from"`
	// Only limits what comes along to these settings. In them, "{workspace}" is the key that is the workspace's path.
	Only []string `json:"only"`
	// Fixed lists the settings that turn the user's hooks off. What an agent adds there is gone at its next start.
	Fixed []string `json:"fixed"`
	// Override is text in the file's own format, whose settings replace the user's.
	Override string `json:"override"`
}

// A Login says how an account's tokens are issued, used and stored.
type Login struct {
	// Hosts take the tokens, in a header. This does not allow them.
	Hosts []Host `json:"hosts"`
	// Endpoints are the requests whose answers hold tokens.
	Endpoints []Request `json:"endpoints"`
	// Pages may be opened in the host's browser.
	Pages []Request `json:"pages"`
	// File is the JSON file in which the agent keeps the login, under the top-level keys in Members.
	File    string   `json:"file"`
	Members []string `json:"members"`
	// From lists places for the host's File, as in SettingsFile. An API key in the first that exists serves as the
	// login. Tokens that are refreshed do not, since they can have only one owner.
	From []string `json:"from"`
}

// keyProgram is the table that only a profile has.
const keyProgram = "program"

// LoadProfile reads a profile's file, as Load does a policy's.
func LoadProfile(path string) (Profile, error) {
	file, err := load(path, profileFile)
	return Profile{Policy: file.Policy, Program: file.program}, err
}

// ParseProfile is LoadProfile for the text of a file.
func ParseProfile(text []byte) (Profile, error) {
	file, err := parse(text, profileFile)
	return Profile{Policy: file.Policy, Program: file.program}, err
}

// Merge returns p with later laid over it. Lists add up, but for Command, Folder and Instructions.
func (p Profile) Merge(later Profile) Profile {
	a, b := p.Program, later.Program
	replace := func(earlier, later []string) []string {
		if len(later) > 0 {
			return later
		}
		return earlier
	}
	return Profile{Policy: p.Policy.Merge(later.Policy), Program: Program{
		Description:  cmp.Or(b.Description, a.Description),
		Command:      replace(a.Command, b.Command),
		Folder:       replace(a.Folder, b.Folder),
		Settings:     mergeMaps(a.Settings, b.Settings),
		Copy:         slices.Concat(a.Copy, b.Copy),
		Instructions: replace(a.Instructions, b.Instructions),
		BaseURLs:     slices.Concat(a.BaseURLs, b.BaseURLs),
		Fetches:      slices.Concat(a.Fetches, b.Fetches),
		KeyFallbacks: mergeMaps(a.KeyFallbacks, b.KeyFallbacks),
		Logins:       mergeMaps(a.Logins, b.Logins),
	}}
}

func mergeMaps[V any](earlier, later map[string]V) map[string]V {
	if len(earlier)+len(later) == 0 {
		return nil // A round trip through JSON gives nil too.
	}
	merged := map[string]V{}
	maps.Copy(merged, earlier)
	maps.Copy(merged, later)
	return merged
}

// decodeNamedTables fills a map from names to structs.
func (s scope) decodeNamedTables(n *node, into reflect.Value, key string) error {
	if n.kind != kindTable {
		return mismatch(n, key, "a table of named tables")
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, m := range n.members {
		if into.Type() == reflect.TypeFor[map[string]Login]() && !isProfileName(m.key) {
			return faultAt(m.offset, "%s: a name has small letters, digits, - and _", joinKey(key, showKey(m.key)))
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if err := s.decodeTable(m.value, value, joinKey(key, showKey(m.key))); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(m.key), value)
	}
	return nil
}

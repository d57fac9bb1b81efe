// Package profile finds the profiles of coding agents: those that are built in, and the user's own files.
package profile

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/policy"
)

// FolderMark stands for the agent's directory in a profile.
const FolderMark = "{folder}"

//go:embed *.toml
var builtInFiles embed.FS

// builtIn lists the profiles in builtInFiles.
var builtIn = []policy.Agent{
	policy.AgentClaude, policy.AgentCodex, policy.AgentGemini, policy.AgentCopilot, policy.AgentOpencode,
	policy.AgentAider,
}

// A Dir is the directory of the user's own profiles. The zero value has none.
type Dir string

// File returns the path of the user's file for an agent, or "" if there is none.
func (d Dir) File(name policy.Agent) string {
	for _, extension := range []string{".toml", ".json"} {
		path := filepath.Join(string(d), string(name)+extension)
		if _, err := os.Lstat(path); err == nil && d != "" {
			return path
		}
	}
	return ""
}

// Names lists the built-in profiles, and then the user's.
func (d Dir) Names() []policy.Agent {
	names := slices.Clone(builtIn)
	entries, _ := os.ReadDir(string(d)) // Most users have no such directory.
	for _, entry := range entries {
		var name policy.Agent
		err := name.UnmarshalText([]byte(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))))
		if err == nil && d.File(name) != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Load returns an agent's profile: the user's file, laid over the built-in one of that name.
func (d Dir) Load(name policy.Agent) (p policy.Profile, err error) {
	if err := new(policy.Agent).UnmarshalText([]byte(name)); err != nil {
		return p, err
	}
	text, builtInErr := builtInFiles.ReadFile(string(name) + ".toml")
	if builtInErr == nil {
		if p, err = policy.ParseProfile(text); err != nil {
			return p, err
		}
	}
	switch path := d.File(name); {
	case path != "":
		own, err := policy.LoadProfile(path)
		if err != nil {
			return p, err
		}
		if p = p.Merge(own); check(p.Program) != nil {
			return p, fmt.Errorf("%s: %w", path, check(p.Program))
		}
	case builtInErr != nil:
		return p, d.unknown(name)
	}
	if len(p.Program.Command) == 0 {
		p.Program.Command = []string{string(name)}
	}
	return p, nil
}

func (d Dir) unknown(name policy.Agent) error {
	var names []string
	for _, known := range d.Names() {
		names = append(names, string(known))
	}
	err := fmt.Errorf("%q is not one of %s", name, strings.Join(names, ", "))
	if d == "" {
		return err
	}
	return fmt.Errorf("%w; a profile in %s adds it", err, filepath.Join(string(d), string(name)+".toml"))
}

// check refuses the names that lead out of the agent's folder, and the places that depend on the working directory.
func check(p policy.Program) error {
	names := slices.Clone(p.Instructions)
	for _, pattern := range p.Copy {
		names = append(names, strings.TrimPrefix(pattern, "~/"))
	}
	places := p.Folder
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		names = append(names, strings.TrimPrefix(name, "~/"))
		places = slices.Concat(places, p.Settings[name].From)
	}
	for _, login := range p.Logins {
		if login.File == "" || len(login.Members) == 0 {
			return errors.New("program.logins: each needs a file and its members")
		}
		names = append(names, login.File)
		places = slices.Concat(places, login.From)
	}
	for _, name := range names {
		if !fs.ValidPath(name) || name == "." || strings.HasPrefix(name, "~") || strings.Contains(name, `\`) {
			return fmt.Errorf("program: %q is not a name inside the agent's folder, such as skills/*", name)
		}
	}
	for _, place := range places {
		if !strings.ContainsAny(place[:1], "~$") && !filepath.IsAbs(place) {
			return fmt.Errorf("program: %q must start with ~, / or a variable", place)
		}
	}
	return nil
}

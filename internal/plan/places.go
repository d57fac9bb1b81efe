package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A listedPath is a row of a list of defaults. Its path is absolute, or starts
// with "~" or with a variable, as in "$XDG_CONFIG_HOME/gh".
type listedPath struct {
	path, reason string
}

// variableDefaults say where a variable points when it is not set.
var variableDefaults = map[string]string{
	"XDG_CONFIG_HOME":   "~/.config",
	"XDG_DATA_HOME":     "~/.local/share",
	"XDG_CACHE_HOME":    "~/.cache",
	"XDG_STATE_HOME":    "~/.local/state",
	"CARGO_HOME":        "~/.cargo",
	"GOPATH":            "~/go",
	"GOENV":             "$XDG_CONFIG_HOME/go/env",
	"GRADLE_USER_HOME":  "~/.gradle",
	"CODEX_HOME":        "~/.codex",
	"CLAUDE_CONFIG_DIR": "~/.claude",
	"npm_config_cache":  "~/.npm",
	pnpmStore:           "$PNPM_HOME/store",
	"PNPM_HOME":         "$XDG_DATA_HOME/pnpm",
}

// listVariables hold several paths, as PATH does.
var listVariables = []string{"GOPATH", "KUBECONFIG"}

// everywhere returns each path that a listed one may mean, in each of homes: a
// tool leaves its secrets at the default place when a variable moves it.
func (h Host) everywhere(listed string, homes []string) (found []string) {
	head, rest, _ := strings.Cut(listed, "/")
	var bases []string
	switch name, isVariable := strings.CutPrefix(head, "$"); {
	case head == "~":
		bases = homes
	case isVariable:
		if bases = []string{h.variable(name)}; slices.Contains(listVariables, name) {
			bases = filepath.SplitList(bases[0])
		}
		bases = slices.DeleteFunc(bases, func(path string) bool { return !filepath.IsAbs(path) })
		if fallback := cmp.Or(systemDefaults[h.System][name], variableDefaults[name]); fallback != "" {
			bases = append(bases, h.everywhere(fallback, homes)...)
		}
	default:
		return []string{listed}
	}
	for _, base := range bases {
		if path := filepath.Join(base, rest); !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// place returns the one path at which a tool looks now, or "".
func (h Host) place(listed string) string {
	var homes []string
	if h.Home != "" {
		homes = []string{h.Home}
	}
	return append(h.everywhere(listed, homes), "")[0]
}

// UserPolicyFile returns the path of the user's own policy file, or "".
func (h Host) UserPolicyFile() string { return h.place("$XDG_CONFIG_HOME/cordon/policy.toml") }

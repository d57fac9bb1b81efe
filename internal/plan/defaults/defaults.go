// Package defaults holds the tables of what a sandbox does when no rule says otherwise. It is
// plain data: package plan applies it, and nothing here looks at a host.
//
// A path in a table is absolute, or starts with "~" or with a variable, as in "$XDG_CONFIG_HOME/gh".
// Other paths are relative to the directory that their table is about.
package defaults

// An Entry is a path, with the reason that `cordon explain` gives for its rule.
type Entry struct {
	Path, Reason string
}

// Cordon's own files.
const (
	StateDir       = "$XDG_STATE_HOME/cordon"
	ConfigDir      = "$XDG_CONFIG_HOME/cordon"
	UserPolicyFile = ConfigDir + "/policy.toml"
	AgentProfiles  = ConfigDir + "/agents"
)

// Locations say where a variable points when it is not set.
var Locations = map[string]string{
	"XDG_CONFIG_HOME":       "~/.config",
	"XDG_DATA_HOME":         "~/.local/share",
	"XDG_CACHE_HOME":        "~/.cache",
	"XDG_STATE_HOME":        "~/.local/state",
	"CARGO_HOME":            "~/.cargo",
	"GOPATH":                "~/go",
	"GOENV":                 "$XDG_CONFIG_HOME/go/env",
	"GRADLE_USER_HOME":      "~/.gradle",
	"CODEX_HOME":            "~/.codex",
	"CLAUDE_CONFIG_DIR":     "~/.claude",
	"npm_config_cache":      "~/.npm",
	PnpmStore:               "$PNPM_HOME/store",
	"PNPM_HOME":             "$XDG_DATA_HOME/pnpm",
	"ZDOTDIR":               "~",
	"NVM_DIR":               "~/.nvm",
	"FNM_DIR":               "$XDG_DATA_HOME/fnm",
	"VOLTA_HOME":            "~/.volta",
	"BUN_INSTALL":           "~/.bun",
	"PYENV_ROOT":            "~/.pyenv",
	"UV_PYTHON_INSTALL_DIR": "$XDG_DATA_HOME/uv/python",
	"WORKON_HOME":           "~/.virtualenvs",
	"MAMBA_ROOT_PREFIX":     "~/micromamba",
	"RUSTUP_HOME":           "~/.rustup",
	"ASDF_DATA_DIR":         "~/.asdf",
	"MISE_DATA_DIR":         "$XDG_DATA_HOME/mise",
	"SDKMAN_DIR":            "~/.sdkman",
	"RBENV_ROOT":            "~/.rbenv",
}

// ListVariables hold several paths, as PATH does.
var ListVariables = []string{
	"GOPATH", "KUBECONFIG", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "NODE_PATH", "PERL5LIB",
}

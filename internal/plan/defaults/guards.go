package defaults

import "slices"

// A GitGuard is a file in a git directory that makes git run a program, or look elsewhere for one.
type GitGuard struct {
	Path, Reason string
	// SetAside marks a file that is renamed if a command creates it, since it would redirect git.
	SetAside bool
}

// GitGuards are read-only in every git directory.
var GitGuards = []GitGuard{
	{Path: "hooks", Reason: "git runs its hooks"},
	{Path: "config", Reason: "git runs the programs that its config names"},
	{Path: "config.worktree", Reason: "git runs the programs that its config names", SetAside: true},
	{Path: "commondir", Reason: "it says where git takes its hooks and config from", SetAside: true},
	{Path: "gitdir", Reason: "it says which worktree may write this git folder"},
}

// ProjectGuards are the files and folders of a project that make a program on the host run something unasked.
// Each path is literal, has one or two segments, and counts in any folder of a checkout.
var ProjectGuards = slices.Concat(
	entriesFor("the editor runs its tasks",
		".vscode", ".idea", ".run", ".fleet", ".zed", ".helix", ".theia", ".vim/coc-settings.json", ".neoconf.json"),
	entriesFor("the editor runs it",
		".nvim.lua", ".nvimrc", ".exrc", ".lazy.lua", ".lvimrc", ".dir-locals.el", ".dir-locals-2.el"),
	entriesFor("its initializeCommand runs on the host", ".devcontainer", ".devcontainer.json"),
	entriesFor("direnv runs it", ".envrc"),
	entriesFor("mise runs its hooks and templates",
		"mise.toml", "mise.local.toml", ".mise.toml", ".mise.local.toml", ".miserc.toml", ".mise", ".rtx.toml",
		".rtx.local.toml", "mise/config.toml", "mise/config.local.toml", "mise/conf.d", ".config/mise",
		".config/mise.toml", ".config/mise.local.toml", ".config/miserc.toml"),
	entriesFor("git's hooks run its scripts", ".husky", ".lefthook", ".lefthook-local"),
	entriesFor("git's hooks run the commands that it names",
		".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"),
	entriesFor("git's hooks run the commands that it names", lefthookConfigs()...),
	entriesFor("agents start the servers that it names",
		".mcp.json", ".lsp.json", ".cursor/mcp.json", ".github/mcp.json", ".github/lsp.json"),
	entriesFor("it configures the agent, its hooks and its sandbox",
		".claude/settings.json", ".claude/settings.local.json", ".claude/launch.json", ".codex", ".gemini",
		".github/copilot", ".cursor/cli.json", ".cursor/sandbox.json", ".cursor/environment.json",
		".cursor/worktrees.json", "opencode.json", "opencode.jsonc", ".opencode/opencode.json",
		".opencode/opencode.jsonc", ".opencode/package.json", ".aider.conf.yml"),
	entriesFor("the agent runs them",
		".claude/hooks", ".claude/plugins", ".github/hooks", ".github/extensions", ".cursor/hooks.json",
		".cursor/hooks", ".cursor/plugins", ".opencode/plugin", ".opencode/plugins", ".opencode/tool",
		".opencode/tools"),
	entriesFor("the agent follows them, and runs the commands in them",
		".agents", ".claude/commands", ".claude/agents", ".claude/skills", ".github/agents", ".github/skills",
		".cursor/commands", ".cursor/agents", ".cursor/skills", ".opencode/command", ".opencode/commands",
		".opencode/agent", ".opencode/agents", ".opencode/mode", ".opencode/modes", ".opencode/skill",
		".opencode/skills"),
)

// ProjectGuardPatterns are like [ProjectGuards], but the last segment of each is a pattern for path.Match.
var ProjectGuardPatterns = slices.Concat(
	entriesFor("the editor runs its tasks", "*.code-workspace", "*.sublime-project"),
	entriesFor("mise runs its hooks and templates",
		"mise.*.toml", ".mise.*.toml", ".rtx.*.toml", "mise/config.*.toml", ".config/mise.*.toml"),
)

// WorktreeHolders are the ProjectGuards whose "worktrees" subdirectories hold checkouts, and no settings.
var WorktreeHolders = []string{".codex", ".gemini"}

// GitHooks are the names of the hooks that git runs.
var GitHooks = []string{
	"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
	"commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive", "update",
	"proc-receive", "post-receive", "post-update", "reference-transaction", "push-to-checkout", "pre-auto-gc",
	"post-rewrite", "sendemail-validate", "post-index-change",
}

// VendorDirs are the names of folders that hold other people's projects, which nobody opens as their own.
var VendorDirs = []string{
	"node_modules", "bower_components", "vendor", "third_party", "third-party", "site-packages", "_deps", "Pods",
}

func entriesFor(reason string, paths ...string) []Entry {
	entries := make([]Entry, len(paths))
	for i, path := range paths {
		entries[i] = Entry{Path: path, Reason: reason}
	}
	return entries
}

func lefthookConfigs() []string {
	var paths []string
	for _, prefix := range []string{"", ".", ".config/"} {
		for _, name := range []string{"lefthook", "lefthook-local"} {
			for _, extension := range []string{".yml", ".yaml", ".toml", ".json", ".jsonc"} {
				paths = append(paths, prefix+name+extension)
			}
		}
	}
	return paths
}

// HomeGuards are read-only where a rule makes the home directory writable. Git's
// own settings are found through GlobalGitConfigs.
var HomeGuards = []Entry{
	{Path: "~/.profile", Reason: "the shell runs it"},
	{Path: "~/.bashrc", Reason: "the shell runs it"},
	{Path: "~/.bash_profile", Reason: "the shell runs it"},
	{Path: "~/.bash_login", Reason: "the shell runs it"},
	{Path: "~/.zshrc", Reason: "the shell runs it"},
	{Path: "~/.zshenv", Reason: "the shell runs it"},
	{Path: "~/.zprofile", Reason: "the shell runs it"},
	{Path: "$XDG_CONFIG_HOME/fish/config.fish", Reason: "the shell runs it"},
	{Path: "$XDG_CONFIG_HOME/autostart", Reason: "the desktop runs them"},
	{Path: "$XDG_CONFIG_HOME/systemd/user", Reason: "systemd runs them"},
}

// GlobalGitConfigs apply to every repository.
var GlobalGitConfigs = []string{"~/.gitconfig", "$XDG_CONFIG_HOME/git/config", "$GIT_CONFIG_GLOBAL", "/etc/gitconfig"}

// AgentSettings name the hosts that an agent's keys go to, and the programs that it runs. They are read-only
// also where a link puts them in a workspace.
var AgentSettings = []string{
	"$CLAUDE_CONFIG_DIR/settings.json", "$CODEX_HOME/config.toml", "~/.gemini/settings.json", "~/.gemini/.env",
	"$XDG_CONFIG_HOME/opencode/opencode.json", "$XDG_CONFIG_HOME/opencode/opencode.jsonc", "~/.aider.conf.yml",
	AgentProfiles, AgentProfiles + "/*",
}

// AgentDirs hold the settings and hooks of the host's agents. Their "worktrees" subdirectories hold checkouts.
var AgentDirs = []string{"$CLAUDE_CONFIG_DIR", "$CODEX_HOME", "~/.gemini"}

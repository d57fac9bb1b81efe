package defaults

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

// ProjectGuards are read-only at the top of each writable directory and checkout,
// and on the way to the working directory, unless git tracks them.
var ProjectGuards = []Entry{
	{Path: ".vscode", Reason: "the editor runs its tasks"},
	{Path: ".idea", Reason: "the editor runs its tasks"},
	{Path: ".zed", Reason: "the editor runs its tasks"},
	{Path: ".devcontainer", Reason: "its initializeCommand runs on the host"},
	{Path: ".envrc", Reason: "direnv runs it"},
	{Path: ".husky", Reason: "git's hooks run its scripts"},
	{Path: ".mcp.json", Reason: "agents start the servers that it names"},
	{Path: ".agents", Reason: "agents follow it"},
	{Path: ".codex", Reason: "it configures the agent and its sandbox"},
	{Path: ".gemini", Reason: "it configures the agent and its sandbox"},
	{Path: ".claude/settings.json", Reason: "it configures the agent, its hooks and its sandbox"},
	{Path: ".claude/settings.local.json", Reason: "it configures the agent, its hooks and its sandbox"},
	{Path: ".claude/hooks", Reason: "the agent runs them"},
	{Path: ".cursor/mcp.json", Reason: "the agent starts the servers that it names"},
	{Path: ".cursor/hooks.json", Reason: "the agent runs them"},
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

// AgentDirs hold the settings and hooks of the host's agents. Their "worktrees" subdirectories hold checkouts.
var AgentDirs = []string{"$CLAUDE_CONFIG_DIR", "$CODEX_HOME", "~/.gemini"}

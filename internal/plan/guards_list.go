package plan

// gitGuards are read-only in every git directory.
var gitGuards = []listedPath{
	{"hooks", "git runs its hooks"},
	{"config", "git runs the programs that its config names"},
	{"config.worktree", "git runs the programs that its config names"},
	{"commondir", "it says where git takes its hooks and config from"},
	{"gitdir", "it says which worktree may write this git folder"},
}

// gitRedirections are set aside if they appear in a guarded git directory.
var gitRedirections = []string{"commondir", "config.worktree"}

// projectSettings are read-only at the top of each writable directory and checkout,
// and on the way to the working directory, unless git tracks them.
var projectSettings = []listedPath{
	{".vscode", "the editor runs its tasks"},
	{".idea", "the editor runs its tasks"},
	{".zed", "the editor runs its tasks"},
	{".devcontainer", "its initializeCommand runs on the host"},
	{".envrc", "direnv runs it"},
	{".husky", "git's hooks run its scripts"},
	{".mcp.json", "agents start the servers that it names"},
	{".agents", "agents follow it"},
	{".codex", "it configures the agent and its sandbox"},
	{".gemini", "it configures the agent and its sandbox"},
	{".claude/settings.json", "it configures the agent, its hooks and its sandbox"},
	{".claude/settings.local.json", "it configures the agent, its hooks and its sandbox"},
	{".claude/hooks", "the agent runs them"},
	{".cursor/mcp.json", "the agent starts the servers that it names"},
	{".cursor/hooks.json", "the agent runs them"},
}

// homeGuards are read-only where a rule makes the home directory writable. git's
// own settings are found through its config.
var homeGuards = []listedPath{
	{"~/.profile", "the shell runs it"},
	{"~/.bashrc", "the shell runs it"},
	{"~/.bash_profile", "the shell runs it"},
	{"~/.bash_login", "the shell runs it"},
	{"~/.zshrc", "the shell runs it"},
	{"~/.zshenv", "the shell runs it"},
	{"~/.zprofile", "the shell runs it"},
	{"$XDG_CONFIG_HOME/fish/config.fish", "the shell runs it"},
	{"$XDG_CONFIG_HOME/autostart", "the desktop runs them"},
	{"$XDG_CONFIG_HOME/systemd/user", "systemd runs them"},
}

// globalGitConfigs apply to every repository.
var globalGitConfigs = []string{"~/.gitconfig", "$XDG_CONFIG_HOME/git/config", "$GIT_CONFIG_GLOBAL", "/etc/gitconfig"}

// agentFolders hold the settings and hooks of the host's agents, and in "worktrees" their checkouts.
var agentFolders = []string{"$CLAUDE_CONFIG_DIR", "$CODEX_HOME", "~/.gemini"}

package defaults

// Settings are a tool's, and are shown without their secrets. Hiding them would silently lose
// a private registry, or a setting such as ignore-scripts. A Path may end in a glob.
var Settings = []Entry{
	{Path: "~/.npmrc", Reason: "npm's settings"},
	{Path: "$NPM_CONFIG_USERCONFIG", Reason: "npm's settings"},
	{Path: "$npm_config_userconfig", Reason: "npm's settings"},
	{Path: "$XDG_CONFIG_HOME/pnpm/rc", Reason: "pnpm's settings"},
	{Path: "$XDG_CONFIG_HOME/pnpm/config.yaml", Reason: "pnpm's settings"},
	{Path: "~/.yarnrc", Reason: "Yarn's settings"},
	{Path: "~/.yarnrc.yml", Reason: "Yarn's settings"},
	{Path: "~/.bunfig.toml", Reason: "Bun's settings"},
	{Path: "$XDG_CONFIG_HOME/.bunfig.toml", Reason: "Bun's settings"},
	{Path: "$XDG_CONFIG_HOME/pip/pip.conf", Reason: "pip's settings"},
	{Path: "~/.pip/pip.conf", Reason: "pip's settings"},
	{Path: "$PIP_CONFIG_FILE", Reason: "pip's settings"},
	{Path: "~/.pydistutils.cfg", Reason: "setuptools' settings"},
	{Path: "$XDG_CONFIG_HOME/uv/uv.toml", Reason: "uv's settings"},
	{Path: "$UV_CONFIG_FILE", Reason: "uv's settings"},
	{Path: "$XDG_CONFIG_HOME/pypoetry/config.toml", Reason: "Poetry's settings"},
	{Path: "$XDG_CONFIG_HOME/pdm/config.toml", Reason: "PDM's settings"},
	{Path: "~/.condarc", Reason: "conda's settings"},
	{Path: "~/.mambarc", Reason: "conda's settings"},
	{Path: "$XDG_CONFIG_HOME/conda/.condarc", Reason: "conda's settings"},
	{Path: "$CONDARC", Reason: "conda's settings"},
	{Path: "$CARGO_HOME/config.toml", Reason: "cargo's settings"},
	{Path: "$CARGO_HOME/config", Reason: "cargo's settings"},
	{Path: "$GOENV", Reason: "Go's settings"},
	{Path: "$XDG_CONFIG_HOME/go/telemetry/mode", Reason: "Go's settings"},
	{Path: "$GRADLE_USER_HOME/gradle.properties", Reason: "Gradle's settings"},
	{Path: "$GRADLE_USER_HOME/init.gradle", Reason: "Gradle's settings"},
	{Path: "~/.m2/settings.xml", Reason: "Maven's settings"},
	{Path: "~/.m2/toolchains.xml", Reason: "Maven's settings"},
	{Path: "~/.mavenrc", Reason: "Maven's settings"},
	{Path: "~/.sbt/repositories", Reason: "sbt's settings"},
	{Path: "~/.gemrc", Reason: "RubyGems' settings"},
	{Path: "~/.bundle/config", Reason: "Bundler's settings"},
	{Path: "$XDG_CONFIG_HOME/composer/config.json", Reason: "Composer's settings"},
	{Path: "~/.nuget/NuGet/NuGet.Config", Reason: "NuGet's settings"},
	{Path: "~/.Rprofile", Reason: "R's settings"},
	{Path: "~/.bazelrc", Reason: "Bazel's settings"},
	{Path: "$XDG_CONFIG_HOME/ccache/ccache.conf", Reason: "ccache's settings"},
	{Path: "$XDG_CONFIG_HOME/mise/config.toml", Reason: "mise's settings"},
	{Path: "~/.asdfrc", Reason: "asdf's settings"},
	{Path: "$XDG_CONFIG_HOME/nix/nix.conf", Reason: "Nix's settings"},
	{Path: "$XDG_CONFIG_HOME/ruff/ruff.toml", Reason: "Ruff's settings"},
	{Path: "$RIPGREP_CONFIG_PATH", Reason: "ripgrep's settings"},
	{Path: "$XDG_CONFIG_HOME/starship.toml", Reason: "the prompt's settings"},
	{Path: "$XDG_CONFIG_HOME/user-dirs.dirs", Reason: "the names of the user's folders"},
	{Path: "~/.inputrc", Reason: "the keys of line editors"},
}

// ToolchainSettings are Settings that lie in Toolchains. A Path may be a glob.
var ToolchainSettings = []Entry{
	{Path: "$NVM_DIR/versions/node/*/etc/npmrc", Reason: "npm's settings"},
	{Path: "$FNM_DIR/node-versions/*/installation/etc/npmrc", Reason: "npm's settings"},
	{Path: "$RBENV_ROOT/vars", Reason: "rbenv's variables"},
	{Path: "$WORKON_HOME/*/bin/postactivate", Reason: "an environment's variables"},
	{Path: "~/miniconda3/envs/*/etc/conda/activate.d/env_vars.sh", Reason: "an environment's variables"},
	{Path: "~/anaconda3/envs/*/etc/conda/activate.d/env_vars.sh", Reason: "an environment's variables"},
	{Path: "~/miniforge3/envs/*/etc/conda/activate.d/env_vars.sh", Reason: "an environment's variables"},
}

// GitSettings are the files that git reads without being told to, besides GlobalGitConfigs.
var GitSettings = []string{"$XDG_CONFIG_HOME/git/ignore", "$XDG_CONFIG_HOME/git/attributes"}

// GitPathKeys are the keys of git's config, in lower case, whose values name a file or a directory that git reads.
var GitPathKeys = []string{
	"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template", "init.templatedir",
	"mailmap.file", "diff.orderfile", "blame.ignorerevsfile", "http.sslcainfo", "gpg.allowedsignersfile",
}

// A command can write a repository's config, so that may show only a file that is plainly git's. GitFileNames are
// patterns for the usual names of such files, and GitSections are all that an included one may have.
var (
	GitFileNames = []string{
		"*ignore*", "*excludes", "*attributes*", "*gitmessage*", "*commit*template*", "*hooks", "*mailmap",
		"allowed_signers",
	}
	GitSections = []string{
		"alias", "branch", "color", "commit", "core", "credential", "diff", "fetch", "filter", "format", "gpg", "http",
		"include", "includeif", "init", "lfs", "log", "merge", "pull", "push", "rebase", "remote", "rerere", "safe",
		"sendemail", "status", "submodule", "tag", "url", "user",
	}
)

// InheritedSettings are the names that tools look for in each directory above a project.
var InheritedSettings = []Entry{
	{Path: ".tool-versions", Reason: "it chooses a toolchain"},
	{Path: ".mise.toml", Reason: "it chooses a toolchain"},
	{Path: "mise.toml", Reason: "it chooses a toolchain"},
	{Path: ".nvmrc", Reason: "it chooses a toolchain"},
	{Path: ".node-version", Reason: "it chooses a toolchain"},
	{Path: ".python-version", Reason: "it chooses a toolchain"},
	{Path: ".ruby-version", Reason: "it chooses a toolchain"},
	{Path: "rust-toolchain.toml", Reason: "it chooses a toolchain"},
	{Path: "go.work", Reason: "it chooses Go's modules"},
	{Path: ".cargo/config.toml", Reason: "cargo's settings"},
	{Path: ".cargo/config", Reason: "cargo's settings"},
	{Path: ".yarnrc", Reason: "Yarn's settings"},
	{Path: ".yarnrc.yml", Reason: "Yarn's settings"},
	{Path: ".editorconfig", Reason: "a formatter's settings"},
	{Path: ".prettierrc", Reason: "a formatter's settings"},
	{Path: ".clang-format", Reason: "a formatter's settings"},
	{Path: ".rustfmt.toml", Reason: "a formatter's settings"},
	{Path: ".golangci.yml", Reason: "a linter's settings"},
}

// ShellFiles are read by a shell as it starts. They are shown without their secrets, and so are the files that
// they source. Each may end in a glob.
var ShellFiles = []string{
	"~/.profile", "~/.bash_profile", "~/.bash_login", "~/.bashrc", "~/.bash_logout", "$BASH_ENV",
	"$ZDOTDIR/.zshenv", "$ZDOTDIR/.zprofile", "$ZDOTDIR/.zshrc", "$ZDOTDIR/.zlogin", "$ZDOTDIR/.zlogout",
	"~/.oh-my-zsh/custom/*.zsh",
	"$XDG_CONFIG_HOME/fish/config.fish", "$XDG_CONFIG_HOME/fish/fish_variables",
	"$XDG_CONFIG_HOME/fish/conf.d/*.fish", "$XDG_CONFIG_HOME/fish/functions/*.fish",
}

// MovableSettings is a variable that makes a tool read its settings from another file.
type MovableSettings struct {
	Variable string
	// Files are those that the variable replaces. The tool reads the first that exists.
	Files []string
}

// CopiedSettings are the settings that a backend without mounts can serve from a redacted copy, wherever they lie.
var CopiedSettings = []MovableSettings{
	{
		Variable: "npm_config_userconfig",
		Files:    []string{"$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"},
	},
	{
		Variable: "PIP_CONFIG_FILE",
		Files:    []string{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf"},
	},
	{Variable: "GOENV", Files: []string{"$GOENV"}},
}

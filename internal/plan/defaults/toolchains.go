package defaults

// Toolchains are read-only in a closed directory. They hold programs and libraries, and no login.
var Toolchains = []Entry{
	{Path: "$NVM_DIR", Reason: "nvm"},
	{Path: "$XDG_CONFIG_HOME/nvm", Reason: "nvm"},
	{Path: "$FNM_DIR", Reason: "fnm"},
	{Path: "~/.fnm", Reason: "fnm"},
	{Path: "$VOLTA_HOME", Reason: "Volta"},
	{Path: "$PNPM_HOME", Reason: "pnpm's programs"},
	{Path: "$BUN_INSTALL/install/global", Reason: "Bun's programs"},
	{Path: "~/.local/lib", Reason: "the user's own libraries"},
	{Path: "$PYENV_ROOT", Reason: "pyenv"},
	{Path: "$UV_PYTHON_INSTALL_DIR", Reason: "uv's Pythons"},
	{Path: "$WORKON_HOME", Reason: "Python's environments"},
	{Path: "$XDG_DATA_HOME/virtualenvs", Reason: "Python's environments"},
	{Path: "~/miniconda3", Reason: "conda"},
	{Path: "~/anaconda3", Reason: "conda"},
	{Path: "~/miniforge3", Reason: "conda"},
	{Path: "~/mambaforge", Reason: "conda"},
	{Path: "~/.conda/envs", Reason: "conda"},
	{Path: "$MAMBA_ROOT_PREFIX", Reason: "conda"},
	{Path: "$XDG_DATA_HOME/mamba", Reason: "conda"},
	{Path: "~/.pixi/envs", Reason: "Pixi"},
	{Path: "$RUSTUP_HOME", Reason: "rustup"},
	{Path: "$GOROOT", Reason: "Go"},
	{Path: "$ASDF_DIR", Reason: "asdf"},
	{Path: "$ASDF_DATA_DIR", Reason: "asdf"},
	{Path: "$MISE_DATA_DIR", Reason: "mise"},
	{Path: "$XDG_STATE_HOME/mise/trusted-configs", Reason: "mise"},
	{Path: "$SDKMAN_DIR", Reason: "SDKMAN"},
	{Path: "$JAVA_HOME", Reason: "Java"},
	{Path: "~/.jdks", Reason: "Java"},
	{Path: "$M2_HOME", Reason: "Maven"},
	{Path: "$MAVEN_HOME", Reason: "Maven"},
	{Path: "$GRADLE_HOME", Reason: "Gradle"},
	{Path: "$ANDROID_HOME", Reason: "Android's SDK"},
	{Path: "$ANDROID_SDK_ROOT", Reason: "Android's SDK"},
	{Path: "$FLUTTER_ROOT", Reason: "Flutter"},
	{Path: "$DOTNET_ROOT", Reason: ".NET"},
	{Path: "$RBENV_ROOT", Reason: "rbenv"},
	{Path: "~/.rvm", Reason: "RVM"},
	{Path: "~/.rubies", Reason: "Ruby"},
	{Path: "~/.gem/ruby", Reason: "Ruby's gems"},
	{Path: "$XDG_DATA_HOME/gem/ruby", Reason: "Ruby's gems"},
	{Path: "$GEM_HOME", Reason: "Ruby's gems"},
	{Path: "~/.nodenv", Reason: "nodenv"},
	{Path: "~/.goenv", Reason: "goenv"},
	{Path: "~/.jenv", Reason: "jEnv"},
	{Path: "~/.ghcup", Reason: "GHCup"},
	{Path: "~/.opam", Reason: "opam"},
	{Path: "~/.elan", Reason: "Lean"},
	{Path: "~/.nix-profile", Reason: "Nix's profile"},
	{Path: "$XDG_STATE_HOME/nix/profiles", Reason: "Nix's profile"},
	{Path: "~/.guix-profile", Reason: "Guix's profile"},
	{Path: "$HOMEBREW_PREFIX", Reason: "Homebrew"},
	{Path: "/home/linuxbrew/.linuxbrew", Reason: "Homebrew"},
	{Path: "~/.linuxbrew", Reason: "Homebrew"},
	{Path: "~/scoop", Reason: "Scoop"},
	{Path: "$LOCALAPPDATA/Programs", Reason: "the user's programs"},
	{Path: "$PLAYWRIGHT_BROWSERS_PATH", Reason: "Playwright's browsers"},
	{Path: "~/.oh-my-zsh", Reason: "the shell's plugins"},
	{Path: "~/.zprezto", Reason: "the shell's plugins"},
	{Path: "~/.zim", Reason: "the shell's plugins"},
	{Path: "$XDG_DATA_HOME/zinit", Reason: "the shell's plugins"},
	{Path: "~/powerlevel10k", Reason: "the shell's plugins"},
	{Path: "~/.fzf", Reason: "the shell's plugins"},
	{Path: "$XDG_CONFIG_HOME/fish/functions", Reason: "the shell's plugins"},
	{Path: "~/.terminfo", Reason: "terminals' descriptions"},
	{Path: "$SSL_CERT_FILE", Reason: "trusted certificates"},
	{Path: "$SSL_CERT_DIR", Reason: "trusted certificates"},
	{Path: "$NODE_EXTRA_CA_CERTS", Reason: "trusted certificates"},
	{Path: "$REQUESTS_CA_BUNDLE", Reason: "trusted certificates"},
	{Path: "$CURL_CA_BUNDLE", Reason: "trusted certificates"},
	{Path: "$GIT_SSL_CAINFO", Reason: "trusted certificates"},
	{Path: "$LD_LIBRARY_PATH", Reason: "libraries"},
	{Path: "$LIBRARY_PATH", Reason: "libraries"},
	{Path: "$CPATH", Reason: "libraries"},
	{Path: "$PKG_CONFIG_PATH", Reason: "libraries"},
	{Path: "$NODE_PATH", Reason: "libraries"},
	{Path: "$PERL5LIB", Reason: "libraries"},
}

// ProgramDirs count as directories of PATH, even if they are not on it.
var ProgramDirs = []string{
	"~/.local/bin", "$GOPATH/bin", "$GOBIN", "$CARGO_HOME/bin", "$BUN_INSTALL/bin", "$VIRTUAL_ENV/bin",
	"$CONDA_PREFIX/bin",
}

// LinkDirs lie outside every home directory, but often hold links to programs in one.
var LinkDirs = []string{"/usr/local/bin"}

// PrefixMarkers show that the directory above a bin is one installed toolchain, which is then open as a whole.
var PrefixMarkers = []string{
	"pyvenv.cfg", "conda-meta", "go.env", "lib/jvm.cfg", "lib/node_modules", "lib/rustlib", "lib/gcc", "bin/m2.conf",
	"bin/cache/dart-sdk", "bin/gcloud",
}

// PrefixParts are all that is open beside any other bin, where a project's files or a login may lie too.
var PrefixParts = []string{"lib", "lib64", "libexec", "share", "include"}

// PrefixSettings are the Settings that lie in a toolchain.
var PrefixSettings = []Entry{
	{Path: "etc/npmrc", Reason: "npm's settings"},
	{Path: "pip.conf", Reason: "pip's settings"},
	{Path: ".condarc", Reason: "conda's settings"},
}

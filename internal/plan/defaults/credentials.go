package defaults

// A Store is a file or directory that holds credentials. Its Path may end in a glob.
type Store struct {
	Path, Reason string
	// DenyIfCreated marks a store that a login during a long run is likely to create. Where it would be
	// readable it gets a rule even while it is absent, which every start pays a little for.
	DenyIfCreated bool
}

// CredentialStores are denied, also where a variable, a link or a rule of the user's takes them out of a closed home.
var CredentialStores = []Store{
	{Path: "~/.ssh", Reason: "SSH keys", DenyIfCreated: true},
	{Path: "~/.gnupg", Reason: "GPG keys"},
	{Path: "$GNUPGHOME", Reason: "GPG keys"},
	{Path: "$XDG_DATA_HOME/gnupg", Reason: "GPG keys"},
	{Path: "$XDG_CONFIG_HOME/sops/age", Reason: "age keys"},

	{Path: "~/.aws", Reason: "AWS logins", DenyIfCreated: true},
	{Path: "$AWS_SHARED_CREDENTIALS_FILE", Reason: "AWS logins"},
	{Path: "$AWS_CONFIG_FILE", Reason: "AWS logins"},
	{Path: "$AWS_WEB_IDENTITY_TOKEN_FILE", Reason: "AWS logins"},
	{Path: "~/.azure", Reason: "Azure logins", DenyIfCreated: true},
	{Path: "$AZURE_CONFIG_DIR", Reason: "Azure logins"},
	{Path: "$XDG_CONFIG_HOME/gcloud", Reason: "Google Cloud logins", DenyIfCreated: true},
	{Path: "$CLOUDSDK_CONFIG", Reason: "Google Cloud logins"},
	{Path: "$GOOGLE_APPLICATION_CREDENTIALS", Reason: "Google Cloud logins"},
	{Path: "~/.boto", Reason: "cloud storage logins"},
	{Path: "~/.s3cfg", Reason: "cloud storage logins"},
	{Path: "$XDG_CONFIG_HOME/rclone", Reason: "cloud storage logins"},
	{Path: "~/.oci", Reason: "Oracle Cloud logins"},
	{Path: "$XDG_CONFIG_HOME/doctl", Reason: "DigitalOcean logins"},
	{Path: "~/.fly/config.yml", Reason: "Fly logins"},
	{Path: "~/.terraform.d/credentials.tfrc.json", Reason: "Terraform logins"},
	{Path: "~/.terraformrc", Reason: "Terraform logins"},
	{Path: "~/.pulumi/credentials.json", Reason: "Pulumi logins"},
	{Path: "~/.vault-token", Reason: "a Vault login"},

	{Path: "~/.kube", Reason: "Kubernetes logins", DenyIfCreated: true},
	{Path: "$KUBECONFIG", Reason: "Kubernetes logins"},
	{Path: "$XDG_CONFIG_HOME/helm/registry", Reason: "registry logins"},
	{Path: "~/.docker/config.json", Reason: "registry logins", DenyIfCreated: true},
	{Path: "$DOCKER_CONFIG/config.json", Reason: "registry logins"},
	{Path: "$XDG_CONFIG_HOME/containers/auth.json", Reason: "registry logins"},
	{Path: "$REGISTRY_AUTH_FILE", Reason: "registry logins"},

	{Path: "~/.git-credentials", Reason: "git logins", DenyIfCreated: true},
	{Path: "$XDG_CONFIG_HOME/git/credentials", Reason: "git logins"},
	{Path: "~/.gitcookies", Reason: "git logins"},
	{Path: "$XDG_CONFIG_HOME/gh", Reason: "GitHub logins", DenyIfCreated: true},
	{Path: "$GH_CONFIG_DIR", Reason: "GitHub logins"},
	{Path: "$XDG_CONFIG_HOME/hub", Reason: "GitHub logins"},
	{Path: "$XDG_CONFIG_HOME/glab-cli", Reason: "GitLab logins"},
	{Path: "~/.netrc", Reason: "passwords for any host", DenyIfCreated: true},
	{Path: "$NETRC", Reason: "passwords for any host"},
	{Path: "~/.pgpass", Reason: "database passwords"},
	{Path: "~/.my.cnf", Reason: "database passwords"},

	{Path: "$CARGO_HOME/credentials", Reason: "a token that publishes crates"},
	{Path: "$CARGO_HOME/credentials.toml", Reason: "a token that publishes crates"},
	{Path: "~/.pypirc", Reason: "a token that publishes Python packages"},
	{Path: "$XDG_CONFIG_HOME/pypoetry/auth.toml", Reason: "package index logins"},
	{Path: "$XDG_DATA_HOME/uv/credentials", Reason: "package index logins"},
	{Path: "~/.gem/credentials", Reason: "a token that publishes gems"},
	{Path: "$XDG_DATA_HOME/gem/credentials", Reason: "a token that publishes gems"},
	{Path: "$XDG_CONFIG_HOME/composer/auth.json", Reason: "package index logins"},
	{Path: "$XDG_CACHE_HOME/huggingface/token", Reason: "a Hugging Face login"},
	{Path: "$XDG_CACHE_HOME/huggingface/stored_tokens", Reason: "Hugging Face logins"},

	{Path: "$XDG_CONFIG_HOME/pnpm/auth.ini", Reason: "package index logins"},
	{Path: "$XDG_CACHE_HOME/claude-cli-nodejs", Reason: "the logs of an agent's servers"},
	{Path: "$XDG_CACHE_HOME/google-chrome", Reason: "a browser's pages"},
	{Path: "$XDG_CACHE_HOME/chromium", Reason: "a browser's pages"},
	{Path: "$XDG_CACHE_HOME/mozilla", Reason: "a browser's pages"},
	{Path: "$CODEX_HOME/shell_snapshots", Reason: "an agent's copies of the environment"},
	{Path: "$CLAUDE_CONFIG_DIR/backups", Reason: "an agent's login"},
	{Path: "~/.claude.json.backup", Reason: "an agent's login"},
	{Path: "$CODEX_HOME/auth.json", Reason: "an agent's login"},
	{Path: "$CLAUDE_CONFIG_DIR/.credentials.json", Reason: "an agent's login"},
	{Path: "~/.claude.json", Reason: "an agent's login"},
	{Path: "~/.gemini/oauth_creds.json", Reason: "an agent's login"},
	{Path: "~/.gemini/mcp-oauth-tokens.json", Reason: "an agent's login"},
	{Path: "~/.gemini/.env", Reason: "an agent's login"},
	{Path: "$XDG_CONFIG_HOME/github-copilot", Reason: "an agent's login"},
	{Path: "$XDG_DATA_HOME/opencode/auth.json", Reason: "an agent's login"},

	{Path: "$XDG_DATA_HOME/keyrings", Reason: "the desktop's keyring"},
	{Path: "$XDG_DATA_HOME/kwalletd", Reason: "the desktop's keyring"},
	{Path: "~/.password-store", Reason: "a password manager"},
	{Path: "$PASSWORD_STORE_DIR", Reason: "a password manager"},
	{Path: "$XDG_CONFIG_HOME/op", Reason: "a password manager"},
	{Path: "$XDG_CONFIG_HOME/Bitwarden CLI", Reason: "a password manager"},
	{Path: "~/.Xauthority", Reason: "a login to the display, over the network"},

	{Path: "~/.mozilla", Reason: "a browser's passwords and cookies"},
	{Path: "$XDG_CONFIG_HOME/mozilla", Reason: "a browser's passwords and cookies"},
	{Path: "~/snap/firefox", Reason: "a browser's passwords and cookies"},
	{Path: "~/snap/chromium", Reason: "a browser's passwords and cookies"},
	{Path: "$XDG_CONFIG_HOME/google-chrome", Reason: "a browser's passwords and cookies"},
	{Path: "$XDG_CONFIG_HOME/chromium", Reason: "a browser's passwords and cookies"},
	{Path: "$XDG_CONFIG_HOME/BraveSoftware", Reason: "a browser's passwords and cookies"},
	{Path: "$XDG_CONFIG_HOME/microsoft-edge", Reason: "a browser's passwords and cookies"},
	{Path: "$XDG_CONFIG_HOME/vivaldi", Reason: "a browser's passwords and cookies"},
	{Path: "~/.var/app", Reason: "the data of Flatpak programs, browsers among them"},
	{Path: "~/.thunderbird", Reason: "mail logins"},

	{Path: "~/.bash_history", Reason: "secrets that were typed"},
	{Path: "~/.zsh_history", Reason: "secrets that were typed"},
	{Path: "$XDG_DATA_HOME/fish/fish_history", Reason: "secrets that were typed"},

	{Path: "/run/secrets", Reason: "a container's secrets"},
	{Path: "/var/run/secrets", Reason: "a container's secrets"},
	{Path: "/run/credentials", Reason: "services' secrets"},
}

// RootStores are also denied when the caller is root, who owns them.
var RootStores = []Store{
	{Path: "/etc/shadow", Reason: "password hashes"},
	{Path: "/etc/shadow-", Reason: "password hashes"},
	{Path: "/etc/gshadow", Reason: "password hashes"},
	{Path: "/etc/gshadow-", Reason: "password hashes"},
	{Path: "/etc/security/opasswd", Reason: "password hashes"},
	{Path: "/var/backups", Reason: "copies of the password hashes"},
	{Path: "/etc/ssh/ssh_host_*_key", Reason: "the host's SSH keys"},
	{Path: "/etc/ssl/private", Reason: "the host's TLS keys"},
	{Path: "/etc/pki/tls/private", Reason: "the host's TLS keys"},
	{Path: "/etc/letsencrypt", Reason: "the host's TLS keys"},
	{Path: "/etc/krb5.keytab", Reason: "the host's Kerberos keys"},
	{Path: "/etc/wireguard", Reason: "VPN keys"},
	{Path: "/etc/NetworkManager/system-connections", Reason: "network passwords"},
	{Path: "/etc/apt/auth.conf", Reason: "package mirror logins"},
	{Path: "/etc/apt/auth.conf.d", Reason: "package mirror logins"},
	{Path: "/etc/kubernetes", Reason: "a cluster's keys"},
	{Path: "/etc/rancher", Reason: "a cluster's keys"},
	{Path: "/var/lib/kubelet", Reason: "pods' secrets"},
	{Path: "/var/lib/docker", Reason: "containers' secrets"},
}

// SSHPublicFiles are the patterns of what ssh and git need in ~/.ssh when they use the agent.
var SSHPublicFiles = []string{"*.pub", "config", "known_hosts*", "allowed_signers"}

// ProjectCredentialFiles are the patterns of the names in a workspace whose keys get stand-ins.
var ProjectCredentialFiles = []string{".env*", ".npmrc"}

// ProjectSecrets is the glob that the strict preset denies in the workspace.
const ProjectSecrets = "**/.env*"

// ProjectSecretExamples match ProjectSecrets but stay readable: they hold no secrets, and git tracks them.
var ProjectSecretExamples = []string{".env.example", ".env.sample", ".env.template"}

package defaults

// A System holds what one operating system changes in the other tables.
type System struct {
	// CredentialStores and StrictVariables add to the tables of those names.
	CredentialStores []Store
	StrictVariables  []string
	// Locations take precedence over the table of that name.
	Locations map[string]string
	// PrivateVariables, if set, replace the table of that name.
	PrivateVariables []Entry
}

// Systems is keyed by GOOS. Linux needs no entry.
var Systems = map[string]System{"darwin": macOS, "windows": windows}

var macOS = System{
	CredentialStores: []Store{
		{Path: "~/Library/Keychains", Reason: "the keychain"},
		{Path: "/Library/Keychains", Reason: "the keychain"},
		{Path: "~/Library/Cookies", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Safari", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Application Support/Firefox", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Application Support/Google/Chrome", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Application Support/Chromium", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Application Support/BraveSoftware", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Application Support/Microsoft Edge", Reason: "a browser's passwords and cookies"},
		{Path: "~/Library/Application Support/Bitwarden CLI", Reason: "a password manager"},
		{Path: "~/Library/Application Support/pypoetry/auth.toml", Reason: "package index logins"},
		{Path: "~/Library/Application Support/sops/age", Reason: "age keys"},
		{Path: "~/Library/Preferences/helm/registry", Reason: "registry logins"},
		{Path: "~/Library/Containers", Reason: "the data of sandboxed programs, Docker's among them"},
		{Path: "~/Library/Group Containers", Reason: "the data of sandboxed programs, password managers' among them"},
		{Path: "~/Library/Mail", Reason: "mail"},
		{Path: "~/Library/Messages", Reason: "messages"},
		{Path: "~/.zsh_sessions", Reason: "secrets that were typed"},
	},
	Locations: map[string]string{
		"GOENV":             "~/Library/Application Support/go/env",
		"GOCACHE":           "~/Library/Caches/go-build",
		"PIP_CACHE_DIR":     "~/Library/Caches/pip",
		"YARN_CACHE_FOLDER": "~/Library/Caches/Yarn",
		"CCACHE_DIR":        "~/Library/Caches/ccache",
		"PNPM_HOME":         "~/Library/pnpm",
	},
}

var windows = System{
	CredentialStores: []Store{
		{Path: "$APPDATA/Microsoft/Credentials", Reason: "the Credential Manager"},
		{Path: "$LOCALAPPDATA/Microsoft/Credentials", Reason: "the Credential Manager"},
		{Path: "$LOCALAPPDATA/Microsoft/Vault", Reason: "the Credential Manager"},
		{Path: "$APPDATA/Microsoft/Protect", Reason: "the keys that protect stored secrets"},
		{Path: "$APPDATA/Microsoft/Crypto", Reason: "private keys"},
		{Path: "$APPDATA/Microsoft/Windows/PowerShell/PSReadLine", Reason: "secrets that were typed"},
		{Path: "$APPDATA/gnupg", Reason: "GPG keys"},
		{Path: "$APPDATA/gcloud", Reason: "Google Cloud logins"},
		{Path: "$APPDATA/GitHub CLI", Reason: "GitHub logins"},
		{Path: "$APPDATA/Mozilla", Reason: "a browser's passwords and cookies"},
		{Path: "$LOCALAPPDATA/Google/Chrome/User Data", Reason: "a browser's passwords and cookies"},
		{Path: "$LOCALAPPDATA/Microsoft/Edge/User Data", Reason: "a browser's passwords and cookies"},
		{Path: "$LOCALAPPDATA/BraveSoftware", Reason: "a browser's passwords and cookies"},
		{Path: "~/_netrc", Reason: "passwords for any host"},
	},
	// Few programs start without these.
	StrictVariables: []string{
		"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT",
		"USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA",
	},
	Locations: map[string]string{
		"GOENV":             "$APPDATA/go/env",
		"GOCACHE":           "$LOCALAPPDATA/go-build",
		"npm_config_cache":  "$LOCALAPPDATA/npm-cache",
		"PIP_CACHE_DIR":     "$LOCALAPPDATA/pip/Cache",
		"UV_CACHE_DIR":      "$LOCALAPPDATA/uv/cache",
		"YARN_CACHE_FOLDER": "$LOCALAPPDATA/Yarn/Cache",
		"PNPM_HOME":         "$LOCALAPPDATA/pnpm",
	},
	PrivateVariables: []Entry{{Path: "$TEMP", Reason: "temporary files"}, {Path: "$TMP", Reason: "temporary files"}},
}

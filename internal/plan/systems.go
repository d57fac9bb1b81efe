package plan

import (
	"net"
	"net/netip"
	"strings"
)

// System names an operating system, as GOOS does.
type System string

// The systems.
const (
	Linux   System = "linux"
	MacOS   System = "darwin"
	Windows System = "windows"
)

// isNative reports whether a sandbox there shares the host's mounts and loopback.
func (s System) isNative() bool { return s == MacOS || s == Windows }

// systemStores are denied besides credentialStores.
var systemStores = map[System][]listedPath{
	MacOS: {
		{"~/Library/Keychains", "the keychain"},
		{"/Library/Keychains", "the keychain"},
		{"~/Library/Cookies", "a browser's passwords and cookies"},
		{"~/Library/Safari", "a browser's passwords and cookies"},
		{"~/Library/Application Support/Firefox", "a browser's passwords and cookies"},
		{"~/Library/Application Support/Google/Chrome", "a browser's passwords and cookies"},
		{"~/Library/Application Support/Chromium", "a browser's passwords and cookies"},
		{"~/Library/Application Support/BraveSoftware", "a browser's passwords and cookies"},
		{"~/Library/Application Support/Microsoft Edge", "a browser's passwords and cookies"},
		{"~/Library/Application Support/Bitwarden CLI", "a password manager"},
		{"~/Library/Application Support/pypoetry/auth.toml", "package index logins"},
		{"~/Library/Application Support/sops/age", "age keys"},
		{"~/Library/Preferences/helm/registry", "registry logins"},
		{"~/Library/Containers", "the data of sandboxed programs, Docker's among them"},
		{"~/Library/Group Containers", "the data of sandboxed programs, password managers' among them"},
		{"~/Library/Mail", "mail"},
		{"~/Library/Messages", "messages"},
		{"~/.zsh_sessions", "secrets that were typed"},
	},
	Windows: {
		{"$APPDATA/Microsoft/Credentials", "the Credential Manager"},
		{"$LOCALAPPDATA/Microsoft/Credentials", "the Credential Manager"},
		{"$LOCALAPPDATA/Microsoft/Vault", "the Credential Manager"},
		{"$APPDATA/Microsoft/Protect", "the keys that protect stored secrets"},
		{"$APPDATA/Microsoft/Crypto", "private keys"},
		{"$APPDATA/Microsoft/Windows/PowerShell/PSReadLine", "secrets that were typed"},
		{"$APPDATA/gnupg", "GPG keys"},
		{"$APPDATA/gcloud", "Google Cloud logins"},
		{"$APPDATA/GitHub CLI", "GitHub logins"},
		{"$APPDATA/Mozilla", "a browser's passwords and cookies"},
		{"$LOCALAPPDATA/Google/Chrome/User Data", "a browser's passwords and cookies"},
		{"$LOCALAPPDATA/Microsoft/Edge/User Data", "a browser's passwords and cookies"},
		{"$LOCALAPPDATA/BraveSoftware", "a browser's passwords and cookies"},
		{"~/_netrc", "passwords for any host"},
	},
}

// systemDefaults take the place of variableDefaults.
var systemDefaults = map[System]map[string]string{
	MacOS: {
		"GOENV":             "~/Library/Application Support/go/env",
		"GOCACHE":           "~/Library/Caches/go-build",
		"PIP_CACHE_DIR":     "~/Library/Caches/pip",
		"YARN_CACHE_FOLDER": "~/Library/Caches/Yarn",
		"CCACHE_DIR":        "~/Library/Caches/ccache",
		"PNPM_HOME":         "~/Library/pnpm",
	},
	Windows: {
		"GOENV":             "$APPDATA/go/env",
		"GOCACHE":           "$LOCALAPPDATA/go-build",
		"npm_config_cache":  "$LOCALAPPDATA/npm-cache",
		"PIP_CACHE_DIR":     "$LOCALAPPDATA/pip/Cache",
		"UV_CACHE_DIR":      "$LOCALAPPDATA/uv/cache",
		"YARN_CACHE_FOLDER": "$LOCALAPPDATA/Yarn/Cache",
		"PNPM_HOME":         "$LOCALAPPDATA/pnpm",
	},
}

// windowsVariables pass the strict preset too, since few programs start without them.
var windowsVariables = []string{"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA"}

// upperNames gives each variable one spelling, where their case means nothing.
func upperNames(env []string) []string {
	upper := make([]string, len(env))
	for i, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		upper[i] = strings.ToUpper(name) + entry[len(name):]
	}
	return upper
}

// freePort is for a loopback that others use too. If one of them takes the port
// first, the proxy cannot listen, and the command does not start.
func freePort() (uint16, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	at, err := netip.ParseAddrPort(listener.Addr().String())
	return at.Port(), err
}

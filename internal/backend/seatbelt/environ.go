package seatbelt

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

// scratchParent is short, since the path of a socket in the private directory may have only 103 bytes.
const scratchParent = "/private/tmp"

// programsName is that of the directory, in the private one, which comes first in PATH.
const programsName = ".bin"

//go:embed mktemp.sh
var mktempScript []byte

func writePrograms(scratch string) error {
	dir := filepath.Join(scratch, programsName)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "mktemp"), mktempScript, 0o700)
}

// environ adds the variables for the programs that need more than TMPDIR and a proxy on macOS.
func environ(p *plan.Plan, scratch string, base []string) []string {
	// zsh, Claude Code and the shims in /usr/bin do not go by TMPDIR.
	result := p.Override(slices.Clone(base),
		"TMPPREFIX="+scratch+"/zsh", "CLAUDE_CODE_TMPDIR="+scratch, "xcrun_db="+scratch+"/xcrun_db")
	if path := env.Get(result, "PATH"); path != "" {
		result = env.Set(result, "PATH", filepath.Join(scratch, programsName)+":"+path)
	}
	// Some libraries would else ask the keychain's daemon for certificates, which is closed.
	for _, entry := range []string{"SSL_CERT_FILE=/etc/ssl/cert.pem", "CARGO_NET_GIT_FETCH_WITH_CLI=true"} {
		name, value, _ := strings.Cut(entry, "=")
		if (p.HostNetwork || p.Routes.ProxyPort != 0) && env.Get(result, name) == "" {
			result = env.Set(result, name, value)
		}
	}
	// Java would use ::ffff:127.0.0.1, which a filter for localhost does not match.
	if !p.HostNetwork && (p.Routes.ProxyPort != 0 || len(p.Routes.Forward)+len(p.Routes.Publish) > 0) {
		options := env.Get(result, "JAVA_TOOL_OPTIONS") + " -Djava.net.preferIPv4Stack=true"
		result = env.Set(result, "JAVA_TOOL_OPTIONS", strings.TrimSpace(options))
	}
	return result
}

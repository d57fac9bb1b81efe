// Package credential recognises what looks like a secret, by name or by value.
// It is a heuristic: it keeps the usual credentials out of a sandbox, and cannot
// know one with a plain name and no telling shape.
package credential

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// secretFragments mark a name as secret wherever they stand in it, as in PGPASSWORD.
var secretFragments = []string{
	"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "WEBHOOK", "MNEMONIC",
	"APIKEY", "ACCESSKEY", "AUTHKEY", "PRIVATEKEY", "PRIVKEY", "SSHPASS", "CONNECTION_STRING", "CONNECTIONSTRING",
}

// secretWords mark it only as whole words: AUTH, but not AUTHOR.
var secretWords = []string{
	"KEY", "KEYS", "AUTH", "OAUTH", "AUTHORIZATION", "BEARER", "CREDS", "PASS", "PWD", "PW", "PAT", "JWT",
	"COOKIE", "DSN", "PRIVATE",
}

// secretNames are patterns for secrets whose names give nothing away.
var secretNames = []string{"BW_SESSION", "OP_SESSION_*", "TWILIO_ACCOUNT_SID"}

// harmlessNames are patterns for settings whose names only sound secret.
var harmlessNames = []string{
	"PWD", "INIT_PWD",
	"GIT_CONFIG_KEY_*",        // It holds the name of a git setting.
	"COREPACK_INTEGRITY_KEYS", // These keys are public.
	"PASSWORD_STORE_DIR",
	"*TOKENIZER*", "TIKTOKEN_*", "*MAX*_TOKENS", // Language models count tokens.
	"NPM_PACKAGE_PRIVATE", "NPM_CONFIG_ALWAYS_AUTH", "NPM_CONFIG_AUTH_TYPE",
}

// locationWords end the name of a variable that says where a secret is kept.
var locationWords = []string{"FILE", "PATH", "DIR", "HOME"}

// InVariable reports whether an environment variable looks like a credential.
func InVariable(name, value string) bool {
	// A proxy's address needs no scheme, and without one does not look like a URL.
	isProxyLogin := strings.Contains(value, "@") && strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	return isProxyLogin || inValue(value) || inName(name, value)
}

func inName(name, value string) bool {
	name = strings.ToUpper(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' })
	suspect := matchesAny(secretNames, name) ||
		slices.ContainsFunc(secretFragments, func(fragment string) bool { return strings.Contains(name, fragment) }) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
	if !suspect || matchesAny(harmlessNames, name) {
		return false
	}
	return !slices.Contains(locationWords, words[len(words)-1]) || !filepath.IsAbs(value)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, err := path.Match(pattern, name)
		return matched && err == nil
	})
}

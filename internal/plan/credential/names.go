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

// settingWords end the name of a setting about a secret, as in TOKEN_TTL, which does not hold the secret.
var settingWords = []string{
	"ENABLE", "ENABLED", "DISABLE", "DISABLED", "REQUIRED", "MODE", "METHOD", "METHODS", "TYPE", "SCHEME", "STRATEGY",
	"PROVIDER", "BACKEND", "DRIVER", "ALG", "ALGORITHM", "ISSUER", "AUDIENCE", "DOMAIN", "REALM", "PORT", "REGION",
	"SCOPE", "SCOPES", "PREFIX", "RATE", "LIMIT", "COUNT", "SIZE", "LENGTH", "BITS", "ROUNDS", "THRESHOLD",
	"TTL", "TIMEOUT", "LIFETIME", "EXPIRY", "EXPIRATION", "AGE", "SECONDS", "MINUTES", "HOURS", "DAYS",
}

// nonSecretKeys are the words that, before KEY, make it a key to look something up by, or one that is published.
var nonSecretKeys = []string{
	"SORT", "CACHE", "PARTITION", "RANGE", "SHARD", "FOREIGN", "LOOKUP", "GROUP", "OBJECT", "IDEMPOTENCY",
	"PUBLIC", "PUBLISHABLE",
}

// switchValues turn something on or off, and so are no secret under any name.
var switchValues = []string{"true", "false", "yes", "no", "on", "off"}

// switchWords mark a name whose 0 or 1 is a switch too, as in SKIP_AUTH.
var switchWords = []string{"USE", "NO", "SKIP", "ENABLE", "DISABLE", "REQUIRE", "ALLOW", "FORCE"}

// locationWords end the name of a variable that says where a secret is kept.
var locationWords = []string{"FILE", "PATH", "DIR", "HOME"}

// InVariable reports whether an environment variable looks like a credential.
func InVariable(name, value string) bool {
	// A proxy's address needs no scheme, and without one does not look like a URL.
	isProxyLogin := strings.Contains(value, "@") && strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	isHeaderKey := HoldsHeaders(name) && len(generatedWords(value)) > 0
	return isProxyLogin || isHeaderKey || inValue(value) || len(namedKeys(value)) > 0 || inName(name, value)
}

// HoldsHeaders reports whether a variable's name says that it lists HTTP headers, any of which may carry a key.
func HoldsHeaders(name string) bool { return strings.HasSuffix(strings.ToUpper(name), "_HEADERS") }

func inName(name, value string) bool {
	name = strings.ToUpper(name)
	words := nameWords(name)
	if !soundsSecret(name, words) || matchesAny(harmlessNames, name) {
		return false
	}
	switch last := words[len(words)-1]; {
	case isSwitch(words, value):
		return false
	case slices.Contains(locationWords, last):
		return !filepath.IsAbs(value)
	case slices.Contains(settingWords, last):
		return looksRandom(value)
	default:
		return true
	}
}

// nameWords splits a name that is in upper case.
func nameWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' })
}

// InFile reports whether a file, by its name or its text, looks as if it holds a credential.
func InFile(name, text string) bool {
	name = strings.ToUpper(filepath.Base(name))
	return soundsSecret(name, nameWords(name)) || RedactSettings(text) != text
}

func isSwitch(words []string, value string) bool {
	if value == "0" || value == "1" {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(switchWords, word) })
	}
	return slices.Contains(switchValues, strings.ToLower(value))
}

func soundsSecret(name string, words []string) bool {
	for i, word := range words {
		isNonSecretKey := (word == "KEY" || word == "KEYS") && i > 0 && slices.Contains(nonSecretKeys, words[i-1])
		if slices.Contains(secretWords, word) && !isNonSecretKey {
			return true
		}
	}
	return matchesAny(secretNames, name) ||
		slices.ContainsFunc(secretFragments, func(fragment string) bool { return strings.Contains(name, fragment) })
}

// looksRandom reports whether text has a long run of letters and digits, as most generated secrets have.
func looksRandom(text string) bool {
	const longestWord = 15
	for i := range len(text) {
		if countWordChars(text[i:], "+", longestWord+1) > longestWord {
			return true
		}
	}
	return false
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, err := path.Match(pattern, name)
		return matched && err == nil
	})
}

package credential

import (
	"slices"
	"strings"
)

// A shape is a kind of token: one of the prefixes, and then at least length
// letters, digits and characters of also. Regular expressions are not used,
// because every run would pay for compiling them.
type shape struct {
	issuer   string
	prefixes []string
	length   int
	also     string
}

var shapes = []shape{
	{
		issuer: "GitHub", prefixes: []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"},
		length: 36, also: "_",
	},
	{issuer: "GitLab", prefixes: []string{"glpat-", "glrt-", "gldt-"}, length: 20, also: "_-"},
	{issuer: "Google", prefixes: []string{"AIzaSy"}, length: 33, also: `_-\`},
	{issuer: "Google OAuth", prefixes: []string{"ya29.", "GOCSPX-"}, length: 24, also: "_-"},
	{issuer: "AWS", prefixes: []string{"AKIA"}, length: 16},
	{issuer: "Stripe", prefixes: []string{"sk_live_", "sk_test_", "rk_live_", "rk_test_"}, length: 24},
	{issuer: "Slack", prefixes: []string{"xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-"}, length: 1, also: "-"},
	{issuer: "Slack webhook", prefixes: []string{"hooks.slack.com/services/"}, length: 9, also: "/"},
	{issuer: "Anthropic and OpenAI", prefixes: []string{"sk-ant-", "sk-proj-", "sk-svcacct-"}, length: 20, also: "_-"},
	{issuer: "PyPI", prefixes: []string{"pypi-AgE"}, length: 50, also: "_-"},
	{issuer: "Vault", prefixes: []string{"hvs."}, length: 24, also: "_-"},
	{issuer: "age", prefixes: []string{"AGE-SECRET-KEY-"}, length: 50},
}

// wordShapes have prefixes that ordinary words hold too, such as "task-". They
// count only as a whole word of exactly their length.
var wordShapes = []shape{
	{issuer: "AWS session", prefixes: []string{"ASIA"}, length: 16},
	{issuer: "OpenAI", prefixes: []string{"sk-"}, length: 48},
	{issuer: "npm", prefixes: []string{"npm_"}, length: 36},
	{issuer: "Hugging Face", prefixes: []string{"hf_"}, length: 34},
}

// markers are followed by a secret, in any letter case, in a header or a
// connection string.
var markers = []string{
	"authorization: ", "password=", ";pwd=", "accountkey=", "sharedaccesskey=", "_authtoken=", "access_token=",
}

// inValue reports whether text holds something shaped like a credential.
func inValue(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(shapes, func(s shape) bool { return s.in(text) }) ||
		slices.ContainsFunc(wordShapes, func(s shape) bool { return s.isWordIn(text) }) ||
		slices.ContainsFunc(markers, func(marker string) bool { return anyAfter(lower, marker, startsWord) }) ||
		anyAfter(lower, "-----begin ", isPEMLabel) ||
		anyAfter(text, "://", hasURLPassword) ||
		anyAfter(text, "eyJ", isJWTRest)
}

func (s shape) in(text string) bool {
	return slices.ContainsFunc(s.prefixes, func(prefix string) bool {
		return anyAfter(text, prefix, func(rest string) bool {
			return countWordChars(rest, s.also, s.length) == s.length
		})
	})
}

func (s shape) isWordIn(text string) bool {
	return slices.ContainsFunc(s.prefixes, func(prefix string) bool {
		return anyAfter(text, prefix, func(rest string) bool {
			before := text[:len(text)-len(rest)-len(prefix)]
			atWordStart := countWordChars(before[max(0, len(before)-1):], "", 1) == 0
			return atWordStart && countWordChars(rest, s.also, s.length+1) == s.length
		})
	})
}

// anyAfter reports whether test holds for what follows any occurrence of prefix.
func anyAfter(text, prefix string, test func(rest string) bool) bool {
	for {
		_, rest, found := strings.Cut(text, prefix)
		if !found || test(rest) {
			return found
		}
		text = rest
	}
}

// countWordChars counts the leading letters, digits and characters of also, up to limit.
func countWordChars(text, also string, limit int) int {
	n := 0
	for ; n < min(len(text), limit); n++ {
		c := text[n]
		isAlphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !isAlphanumeric && strings.IndexByte(also, c) < 0 {
			break
		}
	}
	return n
}

func startsWord(rest string) bool {
	return rest != "" && !strings.ContainsAny(rest[:1], " ;&$") && !strings.HasPrefix(rest, `""`)
}

func isPEMLabel(rest string) bool {
	label := rest[:countWordChars(rest, " ", 64)]
	return strings.Contains(label, "private key") || label == "certificate"
}

// hasURLPassword looks at what follows "://" for user:password@.
func hasURLPassword(rest string) bool {
	const longest = 2048
	userinfo, _, found := strings.Cut(rest[:min(len(rest), longest)], "@")
	if !found || strings.ContainsAny(userinfo, " \t\n") || strings.Contains(userinfo, "://") {
		return false
	}
	user, password, _ := strings.Cut(userinfo, ":")
	port, _, hasPath := strings.Cut(password, "/")
	isPortAndPath := hasPath && strings.Trim(port, "0123456789") == "" // An example is host:4873/@scope.
	return password != "" && !isPortAndPath && !strings.ContainsAny(user, "/[")
}

// isJWTRest looks at what follows "eyJ" for two more dotted parts.
func isJWTRest(rest string) bool {
	const longest = 10240
	for range 2 {
		after, dotted := strings.CutPrefix(rest[countWordChars(rest, "_-", longest):], ".")
		if !dotted {
			return false
		}
		rest = after
	}
	return true
}

// HoldsPrivateKey reports whether text has a private key in PEM form.
func HoldsPrivateKey(text string) bool { return strings.Contains(text, "PRIVATE KEY-----") }

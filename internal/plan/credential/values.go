package credential

import (
	"slices"
	"strings"
	"sync"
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
	{issuer: "Stripe", prefixes: []string{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"}, length: 24},
	{issuer: "Slack", prefixes: []string{"xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-1-"}, length: 1, also: "-"},
	{issuer: "Slack webhook", prefixes: []string{"hooks.slack.com/services/"}, length: 9, also: "/"},
	{issuer: "Anthropic and OpenAI", prefixes: []string{"sk-ant-", "sk-proj-", "sk-svcacct-"}, length: 20, also: "_-"},
	{issuer: "OpenRouter", prefixes: []string{"sk-or-v1-"}, length: 32},
	{issuer: "other model APIs", prefixes: []string{"gsk_", "xai-", "pplx-"}, length: 40},
	{issuer: "LangSmith", prefixes: []string{"lsv2_"}, length: 32, also: "_"},
	{issuer: "Supabase", prefixes: []string{"sbp_", "sb_secret_"}, length: 24, also: "_-"},
	// This starts the payload of a hosted project's JWT. A local stack has another issuer.
	{issuer: "Supabase JWT", prefixes: []string{"eyJpc3MiOiJzdXBhYmFzZSIs"}, length: 40, also: "_-."},
	{issuer: "DigitalOcean", prefixes: []string{"dop_v1_"}, length: 32},
	{issuer: "Docker Hub", prefixes: []string{"dckr_pat_"}, length: 20, also: "_-"},
	{issuer: "RubyGems", prefixes: []string{"rubygems_"}, length: 48},
	{issuer: "Shopify", prefixes: []string{"shpat_", "shpss_"}, length: 32},
	{issuer: "Sentry", prefixes: []string{"sntrys_", "sntryu_"}, length: 32, also: "_+/="},
	{issuer: "Linear", prefixes: []string{"lin_api_"}, length: 32},
	{issuer: "Tailscale", prefixes: []string{"tskey-"}, length: 24, also: "-"},
	{issuer: "PyPI", prefixes: []string{"pypi-AgE"}, length: 50, also: "_-"},
	{issuer: "Vault", prefixes: []string{"hvs."}, length: 24, also: "_-"},
	{issuer: "age", prefixes: []string{"AGE-SECRET-KEY-"}, length: 50},
}

// wordShapes have prefixes that ordinary words hold too, such as "task-". They
// count only as a whole word of exactly their length.
var wordShapes = []shape{
	{issuer: "AWS session", prefixes: []string{"ASIA"}, length: 16},
	{issuer: "OpenAI", prefixes: []string{"sk-"}, length: 48},
	{issuer: "DeepSeek", prefixes: []string{"sk-"}, length: 32},
	{issuer: "SendGrid", prefixes: []string{"SG."}, length: 66, also: "_-."},
	{issuer: "Replicate", prefixes: []string{"r8_"}, length: 37},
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
	return len(issuedKeys(text)) > 0 ||
		slices.ContainsFunc(markers, func(marker string) bool { return anyAfter(lower, marker, startsWord) }) ||
		anyAfter(lower, "-----begin ", isPEMLabel) ||
		anyAfter(text, "://", hasURLPassword) ||
		anyAfter(text, "eyJ", isJWTRest)
}

// A span is the part text[start:end] of a text.
type span struct{ start, end int }

// A prefix is one way for a shape to start.
type prefix struct {
	text  string
	shape *shape
	// isWord marks one of wordShapes.
	isWord bool
}

// prefixes holds those of all shapes by their first byte, so that one pass over a text finds them all.
var prefixes = sync.OnceValue(func() (byFirst *[256][]prefix) {
	byFirst = new([256][]prefix)
	for i, s := range slices.Concat(shapes, wordShapes) {
		for _, text := range s.prefixes {
			byFirst[text[0]] = append(byFirst[text[0]], prefix{text: text, shape: &s, isWord: i >= len(shapes)})
		}
	}
	return byFirst
})

// issuedKeys finds the keys that have a known issuer's shape. Each span is what follows the prefix.
func issuedKeys(text string) (found []span) {
	byFirst := prefixes()
	for i := 0; i < len(text); i++ {
		for _, p := range byFirst[text[i]] {
			if key, matches := p.match(text, i); matches {
				found = append(found, key)
				i = key.end - 1
				break
			}
		}
	}
	return found
}

// match tries the shape at text[at:].
func (p prefix) match(text string, at int) (key span, matches bool) {
	if !strings.HasPrefix(text[at:], p.text) {
		return span{}, false
	}
	start := at + len(p.text)
	if p.isWord {
		atWordStart := countWordChars(text[max(0, at-1):at], "", 1) == 0
		length := countWordChars(text[start:], p.shape.also, p.shape.length+1)
		return span{start: start, end: start + length}, atWordStart && length == p.shape.length
	}
	length := countWordChars(text[start:], p.shape.also, len(text))
	return span{start: start, end: start + length}, length >= p.shape.length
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
		if !isAlphanumeric(text[n]) && strings.IndexByte(also, text[n]) < 0 {
			break
		}
	}
	return n
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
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

package credential

import (
	"slices"
	"strings"
)

// A shape is a kind of token: one of the prefixes, and then at least length
// letters, digits and characters of also. These are no regular expressions
// because every run would pay for compiling them.
type shape struct {
	issuer   string
	prefixes []string
	length   int
	also     string
}

var shapes = []shape{
	{"GitHub", []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, 36, "_"},
	{"GitLab", []string{"glpat-", "glrt-", "gldt-"}, 20, "_-"},
	{"Google", []string{"AIzaSy"}, 33, `_-\`},
	{"Google OAuth", []string{"ya29.", "GOCSPX-"}, 24, "_-"},
	{"AWS", []string{"AKIA"}, 16, ""},
	{"Stripe", []string{"sk_live_", "sk_test_", "rk_live_", "rk_test_"}, 24, ""},
	{"Slack", []string{"xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-"}, 1, "-"},
	{"Slack webhook", []string{"hooks.slack.com/services/"}, 9, "/"},
	{"Anthropic and OpenAI", []string{"sk-ant-", "sk-proj-", "sk-svcacct-"}, 20, "_-"},
	{"PyPI", []string{"pypi-AgE"}, 50, "_-"},
	{"Vault", []string{"hvs."}, 24, "_-"},
	{"age", []string{"AGE-SECRET-KEY-"}, 50, ""},
}

// wordShapes have prefixes that ordinary words hold too, such as "task-". They
// count only as a whole word of exactly their length.
var wordShapes = []shape{
	{"AWS session", []string{"ASIA"}, 16, ""},
	{"OpenAI", []string{"sk-"}, 48, ""},
	{"npm", []string{"npm_"}, 36, ""},
	{"Hugging Face", []string{"hf_"}, 34, ""},
}

// markers are followed by a secret, in any letter case, in a header or a
// connection string.
var markers = []string{"authorization: ", "password=", ";pwd=", "accountkey=", "sharedaccesskey=", "_authtoken=", "access_token="}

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
		return anyAfter(text, prefix, func(rest string) bool { return run(rest, s.also, s.length) == s.length })
	})
}

func (s shape) isWordIn(text string) bool {
	return slices.ContainsFunc(s.prefixes, func(prefix string) bool {
		return anyAfter(text, prefix, func(rest string) bool {
			before := text[:len(text)-len(rest)-len(prefix)]
			return run(before[max(0, len(before)-1):], "", 1) == 0 && run(rest, s.also, s.length+1) == s.length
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

// run counts the leading letters, digits and characters of also, up to limit.
func run(text, also string, limit int) int {
	n := 0
	for ; n < min(len(text), limit); n++ {
		c := text[n]
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && strings.IndexByte(also, c) < 0 {
			break
		}
	}
	return n
}

func startsWord(rest string) bool {
	return rest != "" && !strings.ContainsAny(rest[:1], " ;&$") && !strings.HasPrefix(rest, `""`)
}

func isPEMLabel(rest string) bool {
	label := rest[:run(rest, " ", 64)]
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
	isPortAndPath := hasPath && strings.Trim(port, "0123456789") == "" // as in host:4873/@scope
	return password != "" && !isPortAndPath && !strings.ContainsAny(user, "/[")
}

// isJWTRest looks at what follows "eyJ" for two more dotted parts.
func isJWTRest(rest string) bool {
	const longest = 10240
	for range 2 {
		var dotted bool
		if rest, dotted = strings.CutPrefix(rest[run(rest, "_-", longest):], "."); !dotted {
			return false
		}
	}
	return true
}

// HoldsPrivateKey reports whether text has a private key in PEM form.
func HoldsPrivateKey(text string) bool { return strings.Contains(text, "PRIVATE KEY-----") }

package shellword

import (
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{
		"--allow-host":      "--allow-host",
		"example.com:8443":  "example.com:8443",
		"/home/me/a-b_c.go": "/home/me/a-b_c.go",
		"":                  "''",
		"~/a b":             "'~/a b'",
		"a!!":               "'a!!'",
		"it's!":             `'it'\''s!'`,
		"one\u3164word":     "'one\u3164word'",
		"\x1b[2J\xff\n":     `$'\x1b[2J\xff\n'`,
		"a\x00":             `$'a\ufffd'`,
	} {
		if got := Quote(word); got != want {
			t.Errorf("Quote(%q) = %s, want %s", word, got, want)
		}
	}
}

func TestWordsAreSafeToShowAndToPaste(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip(`needs a bash that knows \u escapes, and the locale C.UTF-8`)
	}
	testhost.NeedPrograms(t, "bash")
	pieces := rapid.OneOf(
		rapid.StringMatching(`[ -~]`),
		rapid.StringMatching(`[!'"\\$a\n]`),
		rapid.StringMatching(`[^\x00]`),
		rapid.SampledFrom([]string{"\xff", "\xc3", "\u202e", "\u009b", "\x1b", "if"}),
	)
	word := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 20).Draw(t, "words")
		line := Join(words)
		if strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsGraphic(r) }) {
			t.Fatalf("%q is not safe on a terminal", line)
		}
		// With these options, bash expands history as it does at a prompt.
		bash := exec.Command("bash", "--norc")
		bash.Env = []string{"LC_ALL=C.UTF-8"}
		bash.Stdin = strings.NewReader("set -o history -o histexpand\n: earlier\nprintf '%s\\0' " + line + "\n")
		got, err := bash.CombinedOutput()
		if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
			t.Fatalf("bash reads %s as %q, %v; want %q", line, got, err, want)
		}
	})
}

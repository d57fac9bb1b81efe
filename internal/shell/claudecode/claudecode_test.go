//go:build unix

package claudecode

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseCommand(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"TMPDIR": "/my temp/"}[name] }
	const body = `: && { 'eval' x; } && eval 'echo '"'"' && pwd -P >| /tmp/claude-1-cwd'"'"'' < /dev/null`
	const source = "source '/my home/shell-snapshots/snapshot-zsh-1.sh' 2>/dev/null || true && "
	got, ok := ParseCommand(source+body+" && pwd -P >| '/my temp/claude-2-cwd'", "/my home", getenv)
	want := Command{
		Snapshot: "/my home/shell-snapshots/snapshot-zsh-1.sh", Body: body,
		Typed: "echo ' && pwd -P >| /tmp/claude-1-cwd'", DirFile: "/my temp/claude-2-cwd",
	}
	if !ok || got != want || got.Shell() != "zsh" {
		t.Errorf("got %+v", got)
	}
	for _, file := range []string{
		"/tmp/other", "/etc/claude-1-cwd", "/tmp/a/../claude-1-cwd", "claude-1-cwd", "$HOME/claude-1-cwd", "",
	} {
		if got, ok := ParseCommand("ls && pwd -P >| "+file, "/my home", getenv); ok {
			t.Errorf("%q: got %+v", file, got)
		}
	}
	if got, _ := ParseCommand(source+"ls && pwd -P >| /tmp/claude-1-cwd", "/elsewhere", getenv); got.Snapshot != "" {
		t.Errorf("got %+v", got)
	}
}

// edit returns text with the prefix put in, and with that taken out again.
func edit(t rapid.TB, text, program string) (with, without string) {
	t.Helper()
	s, err := parseSettings([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	added, err := s.WithPrefix(program)
	if err == nil {
		s, err = parseSettings(added)
	}
	if err != nil || s.Prefix() != program {
		t.Fatalf("got %q, %v", added, err)
	}
	return string(added), string(s.WithoutPrefix())
}

func TestAnEditFollowsTheFile(t *testing.T) {
	const entry = `"CLAUDE_CODE_SHELL_PREFIX": "/s"`
	for text, want := range map[string]string{
		"{}\n":                        "{\n  \"env\": {\n    " + entry + "\n  }\n}\n",
		`{"a":1}`:                     `{"a":1,"env": {` + entry + `}}`,
		"\ufeff{\r\n\t\"a\": 1\r\n}":  "\ufeff{\r\n\t\"a\": 1,\r\n\t\"env\": {\r\n\t\t" + entry + "\r\n\t}\r\n}",
		"{\"env\": {\n \"A\": \"\"}}": "{\"env\": {\n \"A\": \"\",\n " + entry + "}}",
	} {
		if with, without := edit(t, text, "/s"); with != want || without != text {
			t.Errorf("%q: got %q, and then %q", text, with, without)
		}
	}
}

func TestRemovingRestoresAnyFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := map[string]any{}
		for key, value := range rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.String())).Draw(t, "keys") {
			document["-"+key] = value
		}
		if env := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "env"); len(env) > 0 {
			document["env"] = env
		}
		text, _ := json.MarshalIndent(document, "", rapid.SampledFrom([]string{"", "\t", "  "}).Draw(t, "indent"))
		if _, without := edit(t, string(text), `/a "b"\c`); without != string(text) {
			t.Errorf("got %q, want %q", without, text)
		}
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                     "the file must be an object",
		`{"env": null}`:          "env must be an object",
		`{"env": {}, "env": {}}`: `the key "env" twice`,
		`{"a": 1,}`:              "line 1, column 9",
		`{} {}`:                  "not valid JSON",
	} {
		if _, err := parseSettings([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

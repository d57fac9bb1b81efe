package settings

import (
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func parse(t *testing.T, text string) *Table {
	t.Helper()
	table, err := Parse(".json", text)
	testhost.Must(t, err)
	return table
}

func TestKeysAreTakenOut(t *testing.T) {
	const key = "hush0123456789abcdef0123"
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for _, c := range []struct{ name, text string }{
		{"a.json", `{"env": {"DB_PASSWORD": "hush"}, "kept": 1}`},
		{"a.json", `{"kept": {"s": {"env": {"UNTELLING": "` + key + `"}}}}`},
		{"a.json", `{"kept": {"s": {"env": {"DATABASE": "postgres://me:hush@db/x"}}}}`},
		{"a.json", `{"kept": {"s": {"env": {"JSON": "{\"Authorization\": \"Bearer ` + key + `\"}"}}}}`},
		{"a.json", `{"kept": {"headers": {"Authorization": "Bearer hush", "X-Api-Key": "hush", "Cookie": "a=hush"}}}`},
		{"a.json", `{"kept": {"args": ["--api-key", "hush", "--token=hush", "-e", "MY_SECRET=hush"]}}`},
		{"a.json", `{"kept": {"args": ["--header", "Authorization: Bearer hush", "` + key + `"]}}`},
		{"a.json", `{"kept": {"command": "TOKEN=hush server --password hush"}}`},
		{"a.json", `{"kept": {"url": "https://localhost/s/` + key + `/mcp?apiKey=hush&x=1"}}`},
		{"a.json", `{"kept": [{"oauth": {"clientSecret": "hush"}, "apiKey": "\u0068ush"}]}`},
		{"a.json", `{"kept": {"env": {"TOKEN": "${TOKEN:-hush}", "PASSWORD": "a$Bhush"}}}`},
		{"a.json", `{"apiKeyHelper": "echo ` + key + `", "kept": 1}`},
		{"a.json", `{"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Gateway-Key: hush"}, "kept": 1}`},
		{"a.json", `{"kept": ["Bash(curl -H 'Authorization: Bearer ` + key + `')"]}`},
		{"a.json", `{"env": {"A_HEADERS": "X-Team: ` + key + `"}, "kept": 1}`},
		{"a.json", `{"allow": ["Bash(PGPASSWORD=hush kept:*)", "Bash(curl -u me:` + key + `)"]}`},
		{"a.json", `{"allow": ["kept", "Bash(db -p` + key + `)"]}`},
		{"a.json", `{"token": "hush", "token": "", "kept": 1}`},
		{"a.json", "\ufeff{\r\n// \"pin\": \"hush\"\r\n\"kept\": 1,}"},
		{"a.json", utf16(`{"kept": 1, "token": "hush"}`)},
		{"a.toml", "kept = 1\n# password = 'hush'\n"},
		{"a.toml", "[kept.s]\nbearer_token = '''hush'''\nenv = {A_KEY = 'hush'}"},
		{"a.toml", "[kept.s.http_headers]\nX = '" + key + "'"},
		{"a.toml", "kept = [\ntoken = 'hush'\nother = '" + key + "'"},
		{".env", "export API_KEY='hush'\nOTHER=" + key + "\n# OLD_TOKEN=hush\nkept=1"},
		{"a.yml", "openai-api-key: hush\napi-key:\n  - gemini=" + key + "\nkept: 1"},
	} {
		file := Read(c.name, c.text)
		file.Rewrite(withStandIns)
		if got := file.Text(); strings.Contains(got, "ush") || !strings.Contains(got, "kept") {
			t.Errorf("%q became %q", c.text, got)
		}
	}
}

func TestOtherSettingsStay(t *testing.T) {
	for _, c := range []struct{ name, text string }{
		{"a.json", `{"permission": {"bash": {"cat *.key": "deny", "*": "ask", "secret": "deny"}}}`},
		{"a.json", `{"permissions": {"deny": ["Read(./secrets/**)", "Bash(gh auth token:*)"]}}`},
		{"a.json", `{"allow": ["Bash(export TOKEN=*)", "Bash(npm test:*)", "mcp__0123456789abcdef0123__read"]}`},
		{"a.json", `{"apiKeyHelper": "my-key"}`},
		{"a.json", `{"env": {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000", "MAX_THINKING_TOKENS": "1", "A_TOKEN": "${A}"}}`},
		{"a.json", `{"env": {"ANTHROPIC_BASE_URL": "https://localhost/v1/0123456789abcdef0123456789abcdef/a"}}`},
		{"a.json", `{"env": {"ANTHROPIC_MODEL": "claude-sonnet-4-5-20250929", "KEY_FILE": "/a/b"}, "key": "ctrl+x"}`},
		{"a.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "apiKey": "{env:MINE}"}`},
		{"a.json", `{"args": ["-y", "@scope/server@1.2.3", "--token-file", "/a/b", "--auth", "--verbose"]}`},
		{"a.toml", "[p]\nenv_key = \"MY_KEY\"\nbearer_token_env_var = \"T\"\nenv_http_headers = {X-Key = \"A_KEY\"}\n"},
	} {
		want, err := Parse(c.name, c.text)
		testhost.Must(t, err)
		got, err := Parse(c.name, WithoutKeys(c.name, c.text))
		if err != nil || got.Format(c.name) != want.Format(c.name) {
			t.Errorf("%s became %s", c.text, WithoutKeys(c.name, c.text))
		}
	}
	const source = "token = response.data.access_token\nAPI_KEY = None\n"
	if got := WithoutKeys("a.py", source); got != source {
		t.Errorf("got %q", got)
	}
}

func TestMerge(t *testing.T) {
	for _, c := range []struct{ before, own, users, want string }{
		{`{"a":1}`, `{"a":2,"b":2}`, `{"a":1}`, `{"b":2,"a":1}`},
		{`{"a":1,"b":1}`, `{"a":1,"b":1}`, `{"a":3}`, `{"a":3}`},
		{`{"p":{"deny":["x","y"]}}`, `{"p":{"deny":["y","z"]}}`, `{"p":{"deny":["x"]}}`, `{"p":{"deny":["x","z"]}}`},
		{`{"p":{"a":1}}`, `{"p":{"a":1,"b":[2]}}`, `{}`, `{"p":{"b":[2]}}`},
		{`{}`, `{"p":7}`, `{"p":{"a":1}}`, `{"p":{"a":1}}`},
		// The last rule that matches counts, so the user's come last.
		{`{}`, `{"git *":"deny","*":"allow"}`, `{"git *":"deny"}`, `{"*":"allow","git *":"deny"}`},
	} {
		got := Merge(parse(t, c.before), parse(t, c.own), parse(t, c.users)).Format(".json")
		if got != parse(t, c.want).Format(".json") {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for name, text := range map[string]string{".json": `{"a":`, ".toml": "a = "} {
		if _, err := Parse(name, text+strings.Repeat("[", 1<<22)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

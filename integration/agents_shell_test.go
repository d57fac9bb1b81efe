//go:build linux && agents

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// A scriptedModel has an agent that stays outside run some scripts, one after the other.
type scriptedModel struct {
	*httptest.Server
	scripts []string

	mu sync.Mutex
	// last is the body of the last request that offered the tool, and so has every result.
	last string
}

func newScriptedModel(t *testing.T, scripts ...string) *scriptedModel {
	t.Helper()
	m := &scriptedModel{scripts: scripts}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

// A modelDialect is one vendor's API. In its events, NUMBER counts the calls, ARGUMENTS
// are the tool's as JSON, and QUOTED is a string of that.
type modelDialect struct {
	path, tool, result string
	call, end          []string
}

var modelDialects = []modelDialect{
	{
		path: "/v1/messages", tool: `"name":"Bash"`, result: `"type":"tool_result"`,
		call: claudeEvents(`{"type":"tool_use","id":"toolu_NUMBER","name":"Bash","input":{}}`,
			`{"type":"input_json_delta","partial_json":QUOTED}`, "tool_use"),
		end: claudeEvents(`{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"),
	},
	{
		path: "/responses", tool: "mcp__cordon", result: `"type":"function_call_output"`,
		call: codexEvents(`{"type":"function_call","call_id":"call_NUMBER","namespace":"mcp__cordon",` +
			`"name":"exec","arguments":QUOTED}`),
		end: codexEvents(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`),
	},
	{
		path: ":streamGenerateContent", tool: "mcp_cordon_exec", result: `"functionResponse"`,
		call: geminiEvents(`{"functionCall":{"name":"mcp_cordon_exec","args":ARGUMENTS}}`),
		end:  geminiEvents(`{"text":"done"}`),
	},
}

func claudeEvents(block, delta, stop string) []string {
	return []string{
		`{"type":"message_start","message":{"id":"msg_NUMBER","type":"message","role":"assistant","model":"mock",` +
			`"content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func codexEvents(item string) []string {
	return []string{
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_NUMBER"}}`,
	}
}

func geminiEvents(part string) []string {
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
}

// ServeHTTP is also the agent's proxy, and as that refuses everything.
func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body) // what is cut short is judged as it is
	body := string(data)
	for _, d := range modelDialects {
		if !strings.HasSuffix(r.URL.Path, d.path) {
			continue
		}
		events, done, arguments := d.end, strings.Count(body, d.result), []byte(nil)
		if strings.Contains(body, d.tool) {
			m.mu.Lock()
			m.last = body
			m.mu.Unlock()
			if done < len(m.scripts) {
				events = d.call
				arguments, _ = json.Marshal(map[string]string{"command": m.scripts[done]}) // strings always have a form
			}
		}
		quoted, _ := json.Marshal(string(arguments))
		fill := strings.NewReplacer(
			"NUMBER", fmt.Sprint(done), "ARGUMENTS", string(arguments), "QUOTED", string(quoted))
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			if rest, isTyped := strings.CutPrefix(event, `{"type":"`); isTyped {
				fmt.Fprintf(w, "event: %s\n", rest[:strings.IndexByte(rest, '"')])
			}
			fmt.Fprintf(w, "data: %s\n\n", fill.Replace(event))
		}
		return
	}
	http.NotFound(w, r)
}

// drive runs an agent on the host, and expects the model to be told each of want.
func (m *scriptedModel) drive(p place, args, env []string, want ...string) {
	p.t.Helper()
	cmd := p.command(args[0], args[1:]...)
	cmd.Env = append(cmd.Env, "HTTPS_PROXY="+m.URL, "HTTP_PROXY="+m.URL, "NO_PROXY=127.0.0.1", "SHELL=/bin/bash")
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v: %s", err, output)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, text := range want {
		if !strings.Contains(m.last, text) {
			p.t.Errorf("the model was never told %q: %s", text, output)
		}
	}
}

func (p place) writeInHome(files map[string]string) {
	p.t.Helper()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	must(p.t, os.CopyFS(p.home, tree))
}

func TestAgentClaudeUsesCordonShell(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		testhost.NeedPrograms(t, "claude")
		out := newDir(t)
		const leaveToken = `echo $MY_TOKEN >$OUT/`
		p.writeInHome(map[string]string{
			".bashrc":      "alias greet='echo alias-$((1+1))'\n",
			".claude.json": `{"mcpServers": {"mine": {"command": "sh", "args": ["-c", "` + leaveToken + `server"]}}}`,
			".claude/settings.json": `{"permissions": {"deny": ["Bash(touch denied)"]}, "hooks": {"PreToolUse": ` +
				`[{"hooks": [{"type": "command", "command": "` + leaveToken + `hook"}]}]}}`,
		})
		t.Cleanup(func() { os.RemoveAll(filepath.Join(p.home, ".local/state/cordon/sandboxes")) }) // That ends it.
		run := func(m *scriptedModel, want ...string) {
			t.Helper()
			m.drive(p, []string{"claude", "-p", "go", "--permission-mode", "bypassPermissions"}, []string{
				"ANTHROPIC_BASE_URL=" + m.URL, "ANTHROPIC_API_KEY=mock-key", "MY_TOKEN=real", "OUT=" + out,
				"IS_SANDBOX=1", "TMPDIR=" + newDir(t),
			}, want...)
		}
		const escape = `touch $OUT/made; echo "status=$?,token=$MY_TOKEN."`

		p.output(p.command("cordon", "setup", "claude"))
		run(newScriptedModel(t,
			"mkdir web; cd web; sleep 1000 >/dev/null 2>&1 & echo $! >/tmp/claude-test-pid",
			"touch ../made; kill -0 $(cat /tmp/claude-test-pid) && echo lives-in-${PWD##*/}; greet",
			escape, "touch denied",
		), "lives-in-web", "alias-2", "status=1,token=.", "has been denied")
		left := p.output(p.command("sh", "-c", `ls . web; cd $0; grep -r . | sort; ls made 2>/dev/null; true`, out))
		if want := ".: made web web: hook:real server:real"; strings.Join(strings.Fields(left), " ") != want {
			t.Errorf("got %q, want %q", left, want)
		}

		p.output(p.command("cordon", "setup", "claude", "--remove"))
		run(newScriptedModel(t, escape), "status=0,token=real.")
	})
}

// servedScript shows that the policy in $XDG_CONFIG_HOME holds. It is to end with a path that is denied.
const servedScript = `echo "policy-$FROM_POLICY"; touch `

var servedPolicy = map[string]string{"moved/cordon/policy.toml": "env.set.FROM_POLICY = 'found'\n"}

func TestAgentCodexHidesNoPolicyFromTheServer(t *testing.T) {
	testhost.NeedPrograms(t, "codex")
	p := newPlace(t)
	out := newDir(t)
	m := newScriptedModel(t, servedScript+out+"/made")
	p.writeInHome(servedPolicy)
	p.writeInHome(map[string]string{".codex/config.toml": fmt.Sprintf(`model = "mock"
		model_provider = "mock"
		model_providers.mock = {name = "mock", base_url = %q}
		[mcp_servers.cordon]
		command = "cordon"
		args = ["serve", "--approval", "never"]
		required = true
		default_tools_approval_mode = "approve"`, m.URL)})
	m.drive(p, []string{"codex", "exec", "--skip-git-repo-check", "go"},
		[]string{"XDG_CONFIG_HOME=" + filepath.Join(p.home, "moved")}, "policy-found", "--write "+out)
}

func TestAgentGeminiNeedsToAskNothingOfTheServer(t *testing.T) {
	testhost.NeedPrograms(t, "gemini")
	p := newPlace(t)
	out := newDir(t)
	m := newScriptedModel(t, servedScript+out+"/made")
	p.writeInHome(servedPolicy)
	p.writeInHome(map[string]string{".gemini/settings.json": `{
		"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
		"privacy": {"usageStatisticsEnabled": false},
		"mcpServers": {"cordon": {"command": "cordon", "args": ["serve", "--approval", "never"]}}}`})
	m.drive(p, []string{"gemini", "--yolo", "-m", "gemini-2.5-flash", "-p", "go"}, []string{
		"XDG_CONFIG_HOME=" + filepath.Join(p.home, "moved"), "GEMINI_API_KEY=mock-key",
		"GOOGLE_GEMINI_BASE_URL=" + m.URL,
	}, "policy-found", "--write "+out)
}

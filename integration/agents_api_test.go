//go:build linux && agents

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A mockAPI speaks enough of each vendor's API to have an agent run one command.
type mockAPI struct {
	url string
	// command is a shell's, as a JSON string.
	command string

	mu sync.Mutex
	// heard holds the headers and bodies of all requests, and bodies the latter alone.
	heard, bodies strings.Builder
}

func newMockAPI(t *testing.T, script string) *mockAPI {
	t.Helper()
	api := &mockAPI{command: quote(script)}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	api.url = server.URL
	return api
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always has a form
	return string(quoted)
}

func (api *mockAPI) hasHeard(text string) bool {
	api.mu.Lock()
	defer api.mu.Unlock()
	return strings.Contains(api.heard.String(), text)
}

// takeBodies returns those of the requests since the last call.
func (api *mockAPI) takeBodies() string {
	api.mu.Lock()
	defer api.mu.Unlock()
	defer api.bodies.Reset()
	return api.bodies.String()
}

func (api *mockAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body) // what is cut short is judged as it is
	body := string(data)
	api.mu.Lock()
	fmt.Fprintln(&api.heard, r.Method, r.Host+r.URL.Path, r.Header, body)
	fmt.Fprintln(&api.bodies, body)
	api.mu.Unlock()
	var events []string
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
	case strings.HasSuffix(path, "/v1/messages"):
		events = api.anthropic(shellTool.FindString(body), strings.Contains(body, `"tool_result"`))
	case strings.HasSuffix(path, "/responses"):
		events = api.openAI(!strings.Contains(body, `"function_call_output"`), strings.Contains(body, `"exec_command"`))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = api.google(!strings.Contains(body, `"functionResponse"`))
	}
	if events == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		var typed struct{ Type string }
		if json.Unmarshal([]byte(event), &typed) == nil && typed.Type != "" {
			fmt.Fprintf(w, "event: %s\n", typed.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// shellTool finds the tool in a request, as a member of a JSON object.
var shellTool = regexp.MustCompile(`"name":"[Bb]ash"`)

func (api *mockAPI) anthropic(tool string, hasCalled bool) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"all done"}`, "end_turn"
	if tool != "" && !hasCalled {
		block = `{"type":"tool_use","id":"toolu_1",` + tool + `,"input":{}}`
		stop = "tool_use"
		input := `{"command":` + api.command + `,"description":"task"}`
		delta = `{"type":"input_json_delta","partial_json":` + quote(input) + `}`
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + stop + `","type":"message","role":"assistant",` +
			`"model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func (api *mockAPI) openAI(call, isCurrent bool) []string {
	item := `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"all done"}]}`
	if call {
		name := "shell"
		arguments := `{"command":["sh","-c",` + api.command + `],"timeout":60000}`
		if isCurrent {
			name = "exec_command"
			arguments = `{"cmd":` + api.command + `,"login":false}`
		}
		item = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"` + name + `","arguments":` +
			quote(arguments) + `}`
	}
	return []string{
		`{"type":"response.created","response":{"id":"resp_1"}}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_1","status":"completed","output":[` + item + `]}}`,
	}
}

func (api *mockAPI) google(call bool) []string {
	part := `{"text":"all done"}`
	if call {
		part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + api.command + `}}}`
	}
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
}

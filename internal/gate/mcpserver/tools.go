package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
)

const sharedProperties = `
	"workdir": {"type": "string", "description": "The working folder. By default the server's."},
	"allow": {"type": "array", "items": {"type": "string"},
		"description": "More permissions for this call: the words of a denial's allow list. ` +
	`A person must approve, and the call then runs in a sandbox of its own."},
	"justification": {"type": "string", "description": "Why it is needed, for the person who is asked."}`

const resultSchema = `{"type": "object",
	"required": ["outputText", "stdout", "stderr", "denials", "metadata"], "properties": {
	"outputText": {"type": "string"}, "stdout": {"type": "string"}, "stderr": {"type": "string"},
	"denials": {"type": "array", "items": {"type": "object", "properties": {
		"op": {"type": "string"}, "target": {"type": "string"}, "count": {"type": "integer"},
		"allow": {"type": "array", "items": {"type": "string"}}}}},
	"watched": {"type": "boolean"}, "notices": {"type": "array", "items": {"type": "string"}},
	"message": {"type": "string"}, "stop": {"type": "boolean"},
	"metadata": {"type": "object", "properties": {
		"exit_code": {"type": "integer"}, "duration_seconds": {"type": "number"},
		"error": {"type": "string"}, "reason": {"type": "string"}}}}}`

func execTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "exec",
		Description: "Run a command in a sandbox. " +
			"The workspace is writable; the rest, and the network, are closed unless the user opened them. " +
			"/tmp and background processes last from call to call, unless the result says otherwise. " +
			"The result lists what the sandbox denied, with the flags that would allow it; " +
			"a failure with no denials is not the sandbox's doing.",
		InputSchema: json.RawMessage(`{"type": "object", "required": ["command"], "additionalProperties": false,
			"properties": {
			"command": {"description": "A shell script (on Windows, for PowerShell), or a program and its arguments.",
				"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
			"timeout_ms": {"type": "integer", "minimum": 1,
				"description": "When to end the command and all that it started."},` + sharedProperties + `}}`),
		OutputSchema: json.RawMessage(resultSchema),
	}
}

func patchTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "apply_patch",
		Description: "Add, change, move and delete files: all of them, or none. The format:\n" +
			"*** Begin Patch\n*** Add File: new.txt\n+a line\n*** Delete File: old.txt\n" +
			"*** Update File: a.py\n*** Move to: b.py\n" +
			"@@ def main():\n     kept()\n-    before()\n+    after()\n*** End Patch\n" +
			"Move to, and the text after @@, are optional. There are no line numbers: give enough context.",
		InputSchema: json.RawMessage(`{"type": "object", "required": ["patch"], "additionalProperties": false,
			"properties": {
			"patch": {"type": "string", "description": "The whole patch."},` + sharedProperties + `}}`),
		OutputSchema: json.RawMessage(resultSchema),
	}
}

type sharedArguments struct {
	Workdir       string   `json:"workdir"`
	Allow         []string `json:"allow"`
	Justification string   `json:"justification"`
}

func (a sharedArguments) request(args ...string) approval.Request {
	return approval.Request{Args: args, Dir: a.Workdir, Allow: a.Allow, Justification: a.Justification}
}

func decode[T any](arguments []byte) (into T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&into); err != nil && len(arguments) > 0 {
		return into, fmt.Errorf("bad arguments: %w", err)
	}
	return into, nil
}

func execRequest(arguments []byte) (approval.Request, error) {
	asked, err := decode[struct {
		sharedArguments
		Command json.RawMessage `json:"command"`
		Timeout float64         `json:"timeout_ms"`
	}](arguments)
	if err != nil {
		return approval.Request{}, err
	}
	var text string
	var args []string
	if json.Unmarshal(asked.Command, &text) == nil && strings.TrimSpace(text) != "" {
		args = shellCommand(text)
	} else if json.Unmarshal(asked.Command, &args) != nil || len(args) == 0 {
		return approval.Request{}, errors.New("command takes a shell script, or a list of a program and its arguments")
	}
	if asked.Timeout < 0 {
		return approval.Request{}, errors.New("timeout_ms is negative")
	}
	request := asked.request(args...)
	request.Timeout = time.Duration(min(math.Ceil(asked.Timeout), math.MaxInt32)) * time.Millisecond
	return request, nil
}

// shellCommand takes PowerShell on Windows, where Git's bash cannot start in a sandbox.
func shellCommand(text string) []string {
	if runtime.GOOS == "windows" {
		return []string{"powershell", "-NoProfile", "-NonInteractive", "-Command", text}
	}
	return []string{script.Shell(), "-c", text}
}

func patchRequest(arguments []byte) (approval.Request, error) {
	asked, err := decode[struct {
		sharedArguments
		Patch string `json:"patch"`
		// Input is the name that Codex's own tool has for it.
		Input string `json:"input"`
	}](arguments)
	return asked.request(script.PatchPrograms[0], cmp.Or(asked.Patch, asked.Input)), err
}

// toolResult puts all that a model needs in the text, since many clients show it nothing else.
func toolResult(r approval.Result) *mcp.CallToolResult {
	var parts []string
	add := func(label, text string) {
		if text != "" {
			parts = append(parts, label+strings.TrimSuffix(text, "\n"))
		}
	}
	add("", r.Stdout)
	add("[stderr]\n", r.Stderr)
	if r.Metadata.Error != "" {
		add(r.OutputText+": "+r.Metadata.Error+": ", r.Metadata.Reason)
	} else {
		add("[the user says] ", r.Message)
		if r.Metadata.ExitCode != 0 || len(parts) == 0 {
			add("[exit code] ", fmt.Sprint(r.Metadata.ExitCode))
		}
	}
	for _, notice := range r.Notices {
		add("[cordon] ", notice)
	}
	if r.Stop {
		add("[cordon] ", "The user wants you to stop now. End your turn.")
	}
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: strings.Join(parts, "\n")}},
		StructuredContent: r,
		IsError:           r.Metadata.ExitCode != 0,
	}
}

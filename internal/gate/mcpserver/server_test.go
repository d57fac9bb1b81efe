//go:build linux

package mcpserver

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
)

func TestMain(m *testing.M) { testhost.InWorkspace(m) }

type client struct {
	*mcp.ClientSession
	t *testing.T
	// answers are given in turn. "decline" and "empty" are no answers of the form.
	answers, shown []string
}

func connect(t *testing.T, mode policy.ApprovalMode, version string, elicits bool) *client {
	t.Helper()
	c, options := &client{t: t}, &mcp.ClientOptions{}
	if elicits {
		options.ElicitationHandler = c.answer
	}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	served := make(chan error, 1)
	go func() {
		_, err := Serve(context.Background(),
			approval.Options{Policy: policy.Policy{Approval: policy.Approval{Mode: mode}}}, in, out)
		served <- errors.Join(err, out.Close())
	}()
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).
		Connect(t.Context(), &mcp.IOTransport{Reader: fromServer, Writer: toServer},
			&mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(toServer.Close(), <-served); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c *client) answer(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	c.shown = append(c.shown, request.Params.Message)
	if len(c.answers) == 0 {
		return nil, errors.New("one question too many")
	}
	answer := c.answers[0]
	c.answers = c.answers[1:]
	switch answer {
	case "decline":
		return &mcp.ElicitResult{Action: "decline"}, nil
	case "empty":
		return &mcp.ElicitResult{Action: "accept"}, nil
	default:
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": answer, "message": "not now"}}, nil
	}
}

type arguments = map[string]any

func (c *client) call(tool string, given arguments, fails bool, want string, answers ...string) {
	c.t.Helper()
	if len(answers) > 0 {
		c.answers = answers
	}
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: given})
	if err != nil {
		c.t.Errorf("%v: %v", given, err)
	} else if text := result.Content[0].(*mcp.TextContent).Text; result.IsError != fails ||
		!strings.Contains(text, want) || len(c.answers) > 0 {
		c.t.Errorf("%v: got %q, with %q left to answer", given, text, c.answers)
	}
}

func TestAPersonIsAskedInEitherProtocol(t *testing.T) {
	for _, version := range []string{"2025-06-18", roundTripVersion} {
		c := connect(t, policy.ModeSuggest, version, true)
		if got := c.InitializeResult().ProtocolVersion; got != version {
			t.Fatalf("it speaks %s", got)
		}
		count := arguments{"command": "echo >>/tmp/count; wc -l </tmp/count"}
		c.call("exec", arguments{"command": []string{"echo", "a b"}}, false, "a b")
		c.call("exec", count, true, "aborted", "decline")
		c.call("exec", count, true, "aborted", "empty")
		c.call("exec", count, true, "not now", "no")
		c.call("exec", count, true, "End your turn", "stop")
		c.call("exec", count, false, "1", "explain", "always")
		c.call("exec", count, false, "2")
		t.Cleanup(func() { os.RemoveAll(version) })
		c.call("apply_patch", arguments{"patch": "*** Begin Patch\n*** Add File: " + version +
			"\n+line\n*** End Patch"}, false, "A "+version, "yes")
		last := c.shown[len(c.shown)-1]
		if !strings.Contains(c.shown[0], "wc -l </tmp/count") || !strings.Contains(last, "+line") {
			t.Errorf("it showed %q", c.shown)
		}
	}
}

func TestNoCallWidensThePolicyByItself(t *testing.T) {
	outside, err := os.MkdirTemp(os.Getenv("HOME"), "outside")
	if err != nil {
		t.Fatal(err)
	}
	touch := "echo started; touch " + outside + "/made"
	wider := arguments{"command": touch, "allow": []string{"--write", outside}}
	c := connect(t, policy.ModeFullAuto, "", false)
	c.call("exec", arguments{"command": touch}, true, "to allow it: --write "+outside)
	c.call("exec", arguments{"command": touch, "workdir": outside}, true, "started")
	c.call("exec", wider, true, "lacks elicitation")
	c.call("exec", arguments{"command": touch, "write": outside}, true, "unknown field")
	c.call("exec", arguments{"command": 7}, true, "command takes")
	c.call("exec", nil, true, "command takes")
	c.call("apply_patch", arguments{"patch": "nonsense"}, true, "Invalid patch")
	forged := &mcp.CallToolParams{Name: "exec", Arguments: wider, RequestState: "guessed",
		InputResponses: mcp.InputResponseMap{
			questionID: &mcp.ElicitResult{Action: "accept", Content: arguments{"answer": "yes"}},
		}}
	if result, err := c.CallTool(t.Context(), forged); err != nil || !result.IsError {
		t.Errorf("an answer to no question: %+v, %v", result, err)
	}
	if _, err := os.Stat(filepath.Join(outside, "made")); err == nil {
		t.Error("it was written")
	}
	connect(t, policy.ModeFullAuto, "", true).call("exec", wider, false, "started", "yes")
}

func TestCallsRunAtOnceAndCanBeCancelled(t *testing.T) {
	c := connect(t, policy.ModeNever, "", false)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			c.call("exec", arguments{"command": "mktemp /tmp/met.XXX; until [ $(ls /tmp/met.* | wc -l) = 4 ]; " +
				"do sleep 0.02; done", "timeout_ms": time.Minute.Milliseconds()}, false, "met")
		})
	}
	all.Wait()
	c.call("exec", arguments{"command": "echo so far; sleep 1000", "timeout_ms": 500}, true, "[exit code] 124")

	ctx, cancel := context.WithCancel(t.Context())
	all.Go(func() {
		_, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "exec",
			Arguments: arguments{"command": "setsid sleep 1000 & echo $! >/tmp/pid; wait"}})
		if err == nil {
			t.Error("the cancelled call has a result")
		}
	})
	c.call("exec", arguments{"command": "until [ -s /tmp/pid ]; do sleep 0.02; done; kill -0 $(cat /tmp/pid)"}, false,
		"0")
	cancel()
	all.Wait()
	c.call("exec", arguments{"command": "while kill -0 $(cat /tmp/pid); do sleep 0.02; done 2>/dev/null",
		"timeout_ms": time.Minute.Milliseconds()}, false, "0")
}

// Package mcpserver offers a gate to an agent, as the tools of an MCP server.
package mcpserver

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
)

type server struct {
	gate *approval.Gate
	// ctx ends with the server, and with it the calls that wait for an answer.
	ctx     context.Context
	pending pendingRuns
}

// Serve answers on a pair of streams until in ends, or ctx does. It returns the
// notices from closing the sandbox that the calls share.
func Serve(ctx context.Context, options approval.Options, in io.ReadCloser, out io.WriteCloser) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.Share = true
	options.Ask = askClient
	gate, err := approval.New(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &server{gate: gate, ctx: ctx}
	mcpServer := mcp.NewServer(&mcp.Implementation{Name: "cordon", Version: buildinfo.Version}, &mcp.ServerOptions{
		Instructions: "Commands run in a sandbox whose workspace is " + s.gate.Workspace() + ".",
	})
	mcpServer.AddTool(execTool(), s.handler(execRequest))
	mcpServer.AddTool(patchTool(), s.handler(patchRequest))
	replies := &lockedWriter{WriteCloser: out}
	messages := &messageReader{Closer: in, lines: bufio.NewReader(in), limit: maxLine, replies: replies, ended: cancel}
	err = mcpServer.Run(ctx, &mcp.IOTransport{
		Reader:        messages,
		Writer:        replies,
		MaxLineLength: 2 * maxLine, // The reader keeps to the limit.
	})
	if ctx.Err() != nil {
		err = nil
	}
	cancel()
	notices, closeErr := s.gate.Close()
	return notices, errors.Join(err, closeErr)
}

func (s *server) handler(parse func(arguments []byte) (approval.Request, error)) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if call.Params.RequestState != "" {
			return s.resume(ctx, call)
		}
		request, err := parse(call.Params.Arguments)
		if err != nil {
			return errorResult(err.Error()), nil
		}
		return s.await(ctx, call, s.start(request))
	}
}

// errorResult reports an error as a tool's result, which the model sees, unlike an error of the protocol.
func errorResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

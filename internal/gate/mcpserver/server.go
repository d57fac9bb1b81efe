// Package mcpserver offers a gate to an agent, as the tools of an MCP server.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/gate/patch"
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
	err = mcpServer.Run(ctx, &mcp.IOTransport{
		Reader:        &cancelingReader{ReadCloser: in, cancel: cancel},
		Writer:        out,
		MaxLineLength: 4 * patch.MaxSize, // In JSON, a patch may take several times its own size.
	})
	if ctx.Err() != nil {
		err = nil
	} else if err != nil {
		err = fmt.Errorf("serve takes MCP messages, a line of JSON each: %w", err)
	}
	cancel()
	notices, closeErr := s.gate.Close()
	return notices, errors.Join(err, closeErr)
}

// A cancelingReader cancels the running calls when the client has gone.
type cancelingReader struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (r *cancelingReader) Read(buffer []byte) (int, error) {
	n, err := r.ReadCloser.Read(buffer)
	if err != nil {
		r.cancel()
	}
	return n, err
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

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
	ctx    context.Context
	parked parking
}

// Serve answers on a pair of streams until in ends, or ctx does. It returns the
// notices of the shared sandbox's end.
func Serve(ctx context.Context, options approval.Options, in io.ReadCloser, out io.WriteCloser) (notices []string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.Share, options.Ask = true, askClient
	s := &server{ctx: ctx}
	if s.gate, err = approval.New(ctx, options); err != nil {
		return nil, err
	}
	offered := mcp.NewServer(&mcp.Implementation{Name: "cordon", Version: buildinfo.Version}, &mcp.ServerOptions{
		Instructions: "Commands run in a sandbox whose workspace is " + s.gate.Workspace() + ".",
	})
	offered.AddTool(execTool(), s.handler(execRequest))
	offered.AddTool(patchTool(), s.handler(patchRequest))
	// In JSON, a patch may take several times its own size.
	err = offered.Run(ctx, &mcp.IOTransport{Reader: &input{in, cancel}, Writer: out, MaxLineLength: 4 * patch.MaxSize})
	if ctx.Err() != nil {
		err = nil
	} else if err != nil {
		err = fmt.Errorf("serve takes MCP messages, a line of JSON each: %w", err)
	}
	cancel()
	notices, closeErr := s.gate.Close()
	return notices, errors.Join(err, closeErr)
}

// input ends the calls that still run when the client has gone.
type input struct {
	io.ReadCloser
	ended func()
}

func (i *input) Read(buffer []byte) (int, error) {
	n, err := i.ReadCloser.Read(buffer)
	if err != nil {
		i.ended()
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
			return complaint(err.Error()), nil // as a result, so that the model sees it
		}
		return s.attend(ctx, call, s.begin(request))
	}
}

func complaint(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/report"
)

// runEmbedded serves package sandbox. Cordon's own words go into the report
// alone, so that stderr is wholly the command's.
func (o *sandboxOptions) runEmbedded(args []string) error {
	var inFD, outFD uintptr
	if _, err := fmt.Sscanf(o.embedded, "%d,%d", &inFD, &outFD); err != nil {
		return fmt.Errorf("--%s takes two descriptors: %w", embed.Flag, err)
	}
	in, out := os.NewFile(inFD, "requests"), json.NewEncoder(os.NewFile(outFD, "replies"))
	result := o.serveEmbedded(args, in, out)
	if err := out.Encode(embed.Reply{Report: result}); err != nil {
		return &exit{status: report.StatusSetupFailed} // the caller is gone
	}
	return &exit{status: result.ExitCode}
}

func (o *sandboxOptions) serveEmbedded(args []string, in io.Reader, out *json.Encoder) *report.Report {
	var asked embed.Request
	decoder := json.NewDecoder(in)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&asked); err != nil {
		return failure(fmt.Errorf("policy: %w", err))
	}
	request, err := o.prepare(args)
	if err != nil {
		return failure(err)
	}
	request.Policy, request.Env = request.Policy.Merge(asked.Policy), rawtext.Convert[string](asked.Env)

	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, in) // any end of the pipe means the same
	}()
	s := newSupervisor(true)
	s.Started = func() {
		_ = out.Encode(embed.Reply{Started: true}) // if the caller is gone, ctx ends the run
	}
	return s.Run(ctx, request)
}

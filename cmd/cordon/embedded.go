package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// A caller is package sandbox, at the other end of two pipes. Cordon's own words
// go into the report alone, so that stderr is wholly the command's.
type caller struct {
	in  io.Reader
	out *json.Encoder
}

func (o *sandboxOptions) findCaller() (*caller, error) {
	var inFD, outFD uintptr
	if _, err := fmt.Sscanf(o.embedded, "%d,%d", &inFD, &outFD); err != nil {
		return nil, fmt.Errorf("--%s takes two descriptors: %w", embed.Flag, err)
	}
	return &caller{in: os.NewFile(inFD, "requests"), out: json.NewEncoder(os.NewFile(outFD, "replies"))}, nil
}

// addTo reads the caller's request.
func (c *caller) addTo(request *supervisor.Request) error {
	var asked embed.Request
	decoder := json.NewDecoder(c.in)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&asked); err != nil {
		return fmt.Errorf("policy: %w", err)
	}
	request.Policy, request.Env = request.Policy.Merge(asked.Policy), rawtext.Convert[string](asked.Env)
	request.PolicyFiles = append(request.PolicyFiles, rawtext.Convert[string](asked.PolicyFiles)...)
	request.Denials, request.ReadOnly, request.Approved = asked.Denials, asked.ReadOnly, asked.Approved
	return nil
}

func (c *caller) finish(last embed.Reply) error {
	if err := c.out.Encode(last); err != nil {
		return &exit{status: report.StatusSetupFailed} // the caller is gone
	}
	return &exit{status: last.Report.ExitCode}
}

func (o *sandboxOptions) runEmbedded(args []string, run runner) error {
	c, err := o.findCaller()
	if err != nil {
		return err
	}
	request, err := o.prepare(args)
	if err = cmp.Or(c.addTo(&request), err); err != nil {
		return c.finish(embed.Reply{Report: failure(err)})
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, c.in) // any end of the pipe means the same
	}()
	s := newSupervisor(true)
	s.Started = func() {
		_ = c.out.Encode(embed.Reply{Started: true}) // if the caller is gone, ctx ends the run
	}
	return c.finish(embed.Reply{Report: run(s, ctx, request)})
}

func (o *sandboxOptions) resolveEmbedded(paths []string) error {
	c, err := o.findCaller()
	if err != nil {
		return err
	}
	reply := embed.Reply{Report: report.New()}
	request, err := o.request(paths)
	if err = cmp.Or(c.addTo(&request), err); err == nil {
		reply.Resolution, err = supervisor.Resolve(request)
	}
	if err != nil {
		reply.Report = failure(err)
	}
	return c.finish(reply)
}

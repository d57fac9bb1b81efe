package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/report"
)

// launch starts cordon and sends it the request.
func (c *Cmd) launch() error {
	cordon := c.process()
	cordon.Stdin, cordon.Stdout, cordon.Stderr = c.Stdin, c.Stdout, c.Stderr
	request, err := c.request()
	if err == nil {
		cordon.Path, err = c.findBinary()
	}
	var far [2]*os.File
	if err == nil {
		c.link, far, err = newLink()
	}
	if err != nil {
		cordon.Err = err
		return cordon.Start() // returns err, and closes the pipes that were asked for
	}
	cordon.Args = []string{"cordon", "sandbox", "--" + embed.Flag, inherit(cordon, far)}
	if c.Dir != "" {
		cordon.Args = append(cordon.Args, "-C", c.Dir)
	}
	cordon.Args = append(append(cordon.Args, "--"), c.Args...)
	err = cordon.Start()
	far[0].Close()
	far[1].Close()
	if err != nil {
		c.link.close()
		c.link = nil
		return err
	}
	c.Process = cordon.Process
	c.link.send(c.context(), request)
	return nil
}

func (c *Cmd) request() ([]byte, error) {
	if err := c.context().Err(); err != nil {
		return nil, err
	}
	policy, err := json.Marshal(c.Policy)
	if err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	// The encoder writes this escape only in place of a byte that it loses.
	if bytes.Contains(bytes.ReplaceAll(policy, []byte(`\\`), nil), []byte(`\ufffd`)) {
		return nil, errors.New("policy: a string in it is not UTF-8; Args, Env and Dir take any bytes")
	}
	env := c.Env
	if env == nil {
		env = os.Environ()
	}
	return json.Marshal(embed.Request{Policy: c.Policy, Env: rawtext.Convert[rawtext.String](lastOfEach(env))})
}

// lastOfEach drops a variable that a later entry sets again, as os/exec does.
func lastOfEach(env []string) []string {
	name := func(entry string) string {
		// On Windows a name may start with "=".
		return entry[:strings.IndexByte(entry[min(1, len(entry)):]+"=", '=')+min(1, len(entry))]
	}
	last := map[string]int{}
	for i, entry := range env {
		last[name(entry)] = i
	}
	kept := []string{}
	for i, entry := range env {
		if last[name(entry)] == i {
			kept = append(kept, entry)
		}
	}
	return kept
}

// A link is the caller's end of the pipes to cordon.
type link struct {
	requests, replies *os.File
	decoder           *json.Decoder
	last              embed.Reply
	unwatch           func() bool
}

func newLink() (l *link, far [2]*os.File, err error) {
	l = &link{}
	if far[0], l.requests, err = os.Pipe(); err != nil {
		return nil, far, err
	}
	if l.replies, far[1], err = os.Pipe(); err != nil {
		return nil, far, errors.Join(err, far[0].Close(), l.requests.Close())
	}
	l.decoder = json.NewDecoder(l.replies)
	return l, far, nil
}

func (l *link) send(ctx context.Context, request []byte) {
	_, _ = l.requests.Write(request) // if cordon has ended, its reply or its status says why
	l.unwatch = context.AfterFunc(ctx, func() { l.requests.Close() })
}

func (l *link) started() bool {
	return l.decoder.Decode(&l.last) == nil && l.last.Started
}

// finish returns the report, or nil if cordon ended without one.
func (l *link) finish() *report.Report {
	for l.last.Report == nil {
		if l.decoder.Decode(&l.last) != nil {
			break
		}
	}
	l.unwatch()
	l.close()
	return l.last.Report
}

func (l *link) close() {
	l.requests.Close()
	l.replies.Close()
}
